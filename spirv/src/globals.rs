//! The block of memory that a module's kernels share.

use std::collections::HashMap;

use crate::Result;
use crate::module::Id;

/// The layout of a module's device globals.
///
/// Kernels are compiled apart, so their variables cannot live in any of them. The caller allocates one block for
/// the module on each device, fills it with [`contents`](Self::contents), and passes its address to every kernel
/// that has a parameter of the kind [`Globals`](crate::ParameterKind::Globals).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Globals {
    /// The size of the block; zero if the module needs none.
    pub bytes: u64,
    /// What its address must be a multiple of.
    pub alignment: u64,
    /// The variables that the host can name.
    pub variables: Vec<Global>,
    /// The offset of each variable in the block, or why it has none.
    pub(crate) places: HashMap<Id, Result<u64>>,
    pub(crate) scalars: Vec<(u64, Initial)>,
}

/// One variable of [`Globals`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Global {
    /// The name that the module gives it for the host, or else for linking.
    pub name: String,
    /// Where it lies in the block.
    pub offset: u64,
    /// Its size.
    pub bytes: u64,
}

/// One scalar of an initialiser.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Initial {
    Number {
        bits: u64,
        bytes: u8,
    },
    /// A pointer to this offset in the block.
    Pointer(u64),
}

impl Initial {
    pub(crate) fn write(self, place: &mut [u8], block: u64) {
        let (bits, bytes) = match self {
            Self::Number { bits, bytes } => (bits, bytes.into()),
            Self::Pointer(offset) => (block.wrapping_add(offset), 8),
        };
        place[..bytes].copy_from_slice(&bits.to_le_bytes()[..bytes]);
    }
}

impl Globals {
    /// What the block starts with, if it lies at `address` on the device. The rest of it is zero.
    pub fn contents(&self, address: u64) -> Vec<u8> {
        let end = self.scalars.iter().map(|&(offset, _)| self.bytes.min(offset + 8)).max().unwrap_or(0);
        let mut contents = vec![0; end as usize];
        for &(offset, scalar) in &self.scalars {
            scalar.write(&mut contents[offset as usize..], address);
        }
        contents
    }
}
