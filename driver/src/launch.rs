//! The shape of a launch.

use kopt_program::launch::LaunchPlan;

/// The shape of a launch.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// let launch = Launch::new([7, 3], 256).with_shared_bytes(1024);
/// assert_eq!((launch.grid, launch.block), (Dim3([7, 3, 1]), Dim3([256, 1, 1])));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Launch {
    /// The blocks of the grid.
    pub grid: Dim3,
    /// The threads of each block.
    pub block: Dim3,
    /// The blocks of each cluster. More than one needs sm_90.
    pub cluster: Dim3,
    /// The dynamic shared memory of each block.
    pub shared_bytes: usize,
}

impl Launch {
    /// A launch without dynamic shared memory, as in `Launch::new(4, 256)` or `Launch::new([7, 3], [16, 16])`.
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Self {
        Self { grid: grid.into(), block: block.into(), cluster: Dim3([1; 3]), shared_bytes: 0 }
    }

    /// Groups the blocks into clusters of that shape, which must divide the grid's.
    #[must_use]
    pub fn with_cluster(self, cluster: impl Into<Dim3>) -> Self {
        Self { cluster: cluster.into(), ..self }
    }

    pub(crate) fn has_clusters(&self) -> bool {
        self.cluster.0 != [1; 3]
    }

    /// The launch's own, or else the one that the kernel fixes.
    pub(crate) fn cluster_for(&self, kernel: &kopt_program::interface::Kernel) -> Dim3 {
        kernel
            .cluster
            .filter(|_| !self.has_clusters())
            .map_or(self.cluster, |sizes| Dim3(sizes.map(|size| size as usize)))
    }

    /// The launch that a variant gets in place of this one, unless its grid would be too large.
    pub(crate) fn planned(self, plan: Option<&LaunchPlan>) -> Option<Self> {
        let Some(plan) = plan else { return Some(self) };
        Some(Self { grid: Dim3(plan.grid(self.grid.0)?), block: Dim3(plan.block), ..self })
    }

    /// Gives each block that much dynamic shared memory.
    #[must_use]
    pub fn with_shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// Sizes along x, y and z. Those that a conversion leaves out are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim3(pub [usize; 3]);

impl From<usize> for Dim3 {
    fn from(x: usize) -> Self {
        Self([x, 1, 1])
    }
}

impl From<[usize; 2]> for Dim3 {
    fn from([x, y]: [usize; 2]) -> Self {
        Self([x, y, 1])
    }
}

impl From<[usize; 3]> for Dim3 {
    fn from(sizes: [usize; 3]) -> Self {
        Self(sizes)
    }
}
