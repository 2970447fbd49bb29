//! What the `merge` option asks of each pass that plans the launch.
//!
//! The fuzzer passes a seed, to reach legal plans that the cost model would never choose. Each decision reads its own bits
//! of the seed, so that the decisions are independent:
//!
//! ```text
//! bit 0        whether to try spreading
//! bits 1–3     whether to try any strategy of kernel-cooperate: yes, unless all are 0
//! bits 4–7     whether to try tiling: yes, unless all are 0
//! bits 8–31    which proposal to take
//! ```
//!
//! `kernel-merge` hashes the whole seed.

use kopt_program::Merge;

#[derive(Clone, Copy, Default)]
pub struct Policy(pub Merge);

/// Which of a strategy's proposals to take, given the best first.
pub enum Pick {
    Best,
    /// The one at this place, counted from 0.
    Ranked(usize),
    /// The best of those that need fewer registers than the first, which has spilled.
    Lighter,
    /// Any, as these random bits decide.
    Random(u32),
}

impl Policy {
    /// Whether a rewrite is made wherever it is legal, whether or not it pays.
    pub fn ignores_cost(self) -> bool {
        matches!(self.0, Merge::Drawn(_))
    }

    /// Whether `kernel-merge` also considers the plans that are legal but known to be slow.
    pub fn allows_slow_merging(self) -> bool {
        matches!(self.0, Merge::Eager | Merge::Drawn(_))
    }

    /// Whether a plan may limit the kernel's registers. After a spill, the assembler is left to take what it needs.
    pub fn limits_registers(self) -> bool {
        matches!(self.0, Merge::Auto | Merge::Ranked(_))
    }

    /// Whether to say why a strategy is not taken. The other policies skip plans for reasons of their own.
    pub fn explains_refusals(self) -> bool {
        self.0 == Merge::Auto
    }

    pub fn tries_spreading(self) -> bool {
        self.0 != Merge::Eager && self.draws_any(0b1)
    }

    pub fn tries_cooperation(self) -> bool {
        self.0 != Merge::Eager && self.draws_any(0b1110)
    }

    pub fn tries_tiling(self) -> bool {
        self.draws_any(0b1111_0000)
    }

    pub fn pick(self) -> Pick {
        match self.0 {
            Merge::Drawn(seed) => Pick::Random(seed >> 8),
            Merge::Ranked(place) => Pick::Ranked(place.into()),
            Merge::Scaled(..100) => Pick::Lighter,
            _ => Pick::Best,
        }
    }

    /// Whether the seed has any of these bits. Without a seed, everything is tried.
    fn draws_any(self, bits: u32) -> bool {
        if let Merge::Drawn(seed) = self.0 { seed & bits != 0 } else { true }
    }
}
