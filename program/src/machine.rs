//! What the cost model knows of a GPU.
//!
//! The driver reads it from the device. Without one, an architecture stands for its best-known GPU.

use kopt_dialects::facts::MACHINE;
use kopt_dialects::ir::Attr;
use kopt_dialects::ops::kernel;

use crate::Arch;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    pub multiprocessors: u32,
    pub megahertz: u32,
    /// The memory's peak rate.
    pub gigabytes_per_second: u32,
    /// What one multiprocessor holds at once.
    pub threads: u32,
    pub blocks: u32,
    pub shared_kibibytes: u32,
    /// The results that one multiprocessor gives in a cycle.
    pub f32_lanes: u32,
    pub f64_lanes: u32,
}

impl Machine {
    pub const H100: Self = Self::new([132, 1980, 3352, 2048, 32, 228, 128, 64]);

    pub fn of(arch: Arch) -> Self {
        match arch.number() {
            // T4, A100, RTX 3090, L4
            ..80 => Self::new([40, 1590, 320, 1024, 16, 64, 64, 2]),
            80 => Self::new([108, 1410, 2039, 2048, 32, 164, 64, 32]),
            81..89 => Self::new([82, 1695, 936, 1536, 16, 100, 128, 2]),
            89 => Self::new([58, 2040, 300, 1536, 24, 100, 128, 2]),
            90..100 => Self::H100,
            // B200, RTX 5090
            100..110 => Self::new([148, 1965, 7672, 2048, 32, 228, 128, 64]),
            110.. => Self::new([170, 2407, 1792, 1536, 24, 100, 128, 2]),
        }
    }

    /// Whether it is sm_80 or later, all of which have more shared memory than any before.
    pub fn has_async_copies(self) -> bool {
        self.shared_kibibytes > 64
    }

    /// From the fields in their order.
    const fn new(numbers: [u32; 8]) -> Self {
        let [
            multiprocessors,
            megahertz,
            gigabytes_per_second,
            threads,
            blocks,
            shared_kibibytes,
            f32_lanes,
            f64_lanes,
        ] = numbers;
        Self {
            multiprocessors,
            megahertz,
            gigabytes_per_second,
            threads,
            blocks,
            shared_kibibytes,
            f32_lanes,
            f64_lanes,
        }
    }

    /// The one that a kernel names, or else an H100.
    pub fn read(kernel: kernel::FuncOp) -> Self {
        let numbers = kernel.attribute(MACHINE).and_then(Attr::as_i64s);
        let numbers = numbers.and_then(|numbers| <[i64; 8]>::try_from(numbers).ok());
        numbers.map_or(Self::H100, |numbers| Self::new(numbers.map(|number| number as u32)))
    }

    pub fn attach(self, kernel: kernel::FuncOp) {
        let numbers = [
            self.multiprocessors,
            self.megahertz,
            self.gigabytes_per_second,
            self.threads,
            self.blocks,
            self.shared_kibibytes,
            self.f32_lanes,
            self.f64_lanes,
        ];
        kernel.set_attribute(MACHINE, Attr::i64s(kernel.cx(), &numbers.map(|number| number.max(1).into())));
    }
}
