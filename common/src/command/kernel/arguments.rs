//! A kernel's arguments, as users give them.

use smallvec::SmallVec;

use crate::command::buffer::{Access, WeakRange};
use crate::driver::Address;
use crate::{Buffer, Result, ensure};

/// No driver takes more arguments, or more bytes in one.
pub(super) const MOST_ARGUMENTS: usize = 32 * 1024;

/// One argument of a kernel.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// The bytes of a value, exactly as many as its parameter has.
    Value(&'a [u8]),
    /// A pointer, which may be null.
    Pointer(Address),
    /// That many bytes of local memory. The kernel gets their offset in its dynamic local memory.
    Local(usize),
    /// A buffer. The kernel gets its address.
    Buffer(&'a Buffer, Access),
}

/// Where a launch's arguments come from.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Arguments<'a> {
    /// All of them, in order.
    List(&'a [Argument<'a>]),
    /// Those last given to [`Kernel::set_argument`](crate::Kernel::set_argument).
    Stored,
    /// A set that the caller keeps.
    Kept(&'a StoredArguments),
}

#[derive(Clone, Default)]
pub(super) enum Stored {
    #[default]
    Unset,
    Value(SmallVec<[u8; 32]>),
    Local(usize),
    Buffer(WeakRange, Access),
}

/// Arguments that are set one by one, in any order, and kept from launch to launch.
#[derive(Clone, Default)]
pub struct StoredArguments(pub(super) Vec<Stored>);

impl StoredArguments {
    /// Sets one. A buffer is not kept alive by it.
    #[inline]
    pub fn set(&mut self, index: usize, argument: Argument<'_>) -> Result<()> {
        ensure!(index < MOST_ARGUMENTS, InvalidArgumentIndex, "no kernel has a parameter {index}");
        if let Argument::Value(value) = argument {
            let bytes = value.len();
            ensure!(
                (1..=MOST_ARGUMENTS).contains(&bytes),
                InvalidArgumentSize,
                "argument {index} has {bytes} bytes; a value has from 1 to {MOST_ARGUMENTS}"
            );
        }
        if index >= self.0.len() {
            self.0.resize(index + 1, Stored::Unset);
        }
        let slot = &mut self.0[index];
        match argument {
            Argument::Value(value) => slot.set_value(value),
            Argument::Pointer(address) => slot.set_value(&address.to_ne_bytes()),
            Argument::Local(bytes) => *slot = Stored::Local(bytes),
            Argument::Buffer(buffer, access) => *slot = Stored::Buffer(buffer.whole().downgrade(), access),
        }
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}

impl Stored {
    #[inline]
    fn set_value(&mut self, value: &[u8]) {
        match self {
            Self::Value(bytes) if bytes.len() == value.len() => bytes.copy_from_slice(value),
            _ => *self = Self::Value(SmallVec::from_slice(value)),
        }
    }
}
