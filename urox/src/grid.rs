//! The shape of a launch.

use urox_common::{self as raw, KernelLaunch, NdRange};

/// The work-items of a launch, in one to three dimensions, and how they are grouped.
///
/// It counts work-items (CUDA's threads), not groups. A number or an array of them converts into
/// one. Without a [`group`](Self::group), urox picks a size that divides the grid exactly, so the
/// kernel needs no bounds check.
///
/// ```
/// let tiles = urox::Grid::new([1024, 768]).group([16, 16]).local_bytes(16 * 16 * 4);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Grid {
    items: [usize; 3],
    group: Option<[usize; 3]>,
    local_bytes: usize,
    cooperative: bool,
    cluster: Option<[u32; 3]>,
}

fn padded<T: Copy + From<u8>, const N: usize>(sizes: [T; N]) -> [T; 3] {
    const { assert!(N >= 1 && N <= 3, "a grid has 1 to 3 dimensions") };
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1.into()))
}

impl Grid {
    /// That many work-items along x, y and z.
    pub fn new<const N: usize>(items: [usize; N]) -> Self {
        Self { items: padded(items), group: None, local_bytes: 0, cooperative: false, cluster: None }
    }

    /// Sets the size of a work-group (CUDA's block), which must divide the grid.
    pub fn group<const N: usize>(self, items: [usize; N]) -> Self {
        Self { group: Some(padded(items)), ..self }
    }

    /// Gives each work-group dynamic local memory: the kernel's `extern __shared__` array.
    pub fn local_bytes(self, local_bytes: usize) -> Self {
        Self { local_bytes, ..self }
    }

    /// Has all work-groups run at once, so that they can wait for each other.
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    /// Gathers work-groups into clusters of that many.
    pub fn cluster<const N: usize>(self, groups: [u32; N]) -> Self {
        Self { cluster: Some(padded(groups)), ..self }
    }

    #[inline]
    pub(crate) fn range(self) -> NdRange {
        let mut range = NdRange::linear(0);
        (range.global, range.local) = (self.items, self.group);
        range
    }

    #[inline]
    pub(crate) fn launch<'a>(self, kernel: &'a raw::Kernel, arguments: &'a [raw::Argument<'a>]) -> KernelLaunch<'a> {
        let mut launch = KernelLaunch::new(kernel, self.range(), raw::Arguments::List(arguments));
        (launch.scratch_bytes, launch.cooperative, launch.cluster) = (self.local_bytes, self.cooperative, self.cluster);
        launch
    }
}

impl From<usize> for Grid {
    fn from(items: usize) -> Self {
        Self::new([items])
    }
}

impl<const N: usize> From<[usize; N]> for Grid {
    fn from(items: [usize; N]) -> Self {
        Self::new(items)
    }
}
