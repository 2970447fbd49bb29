//! Opening devices: the one place that knows their kinds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{LazyLock, Mutex};

use crate::{Device, Error, Result, cpu, gpu, lock, probe};

/// A device is opened once and stays open, so that all its users share its pool and hear of its faults.
static SIMULATOR: LazyLock<Device> = LazyLock::new(Device::another_simulator);
static GPUS: Mutex<BTreeMap<usize, Device>> = Mutex::new(BTreeMap::new());

impl Device {
    /// The GPU of that number, in the primary context that other CUDA libraries in the process use too.
    ///
    /// Without that GPU, the error is [`Unavailable`](crate::ErrorKind::Unavailable).
    pub fn gpu(ordinal: usize) -> Result<Self> {
        probe::refuse_after_fork()?;
        match lock(&GPUS).entry(ordinal) {
            Entry::Occupied(open) => Ok(open.get().clone()),
            Entry::Vacant(slot) => Ok(slot.insert(Self::new(gpu::open(ordinal)?)?).clone()),
        }
    }

    /// The simulator, which runs kernels on this machine's cores and needs none of NVIDIA's libraries.
    pub fn cpu() -> Self {
        SIMULATOR.clone()
    }

    /// The device of that name: `cpu`, `gpu`, `gpu:N`, or `auto` for the first GPU, or the simulator if there is none.
    ///
    /// `auto` fails where a driver is installed and does not work.
    pub fn open(name: &str) -> Result<Self> {
        match (name, name.strip_prefix("gpu:").map(str::parse)) {
            ("cpu", _) => Ok(Self::cpu()),
            ("auto", _) if probe::try_gpu_count()? == 0 => Ok(Self::cpu()),
            ("auto" | "gpu", _) => Self::gpu(0),
            (_, Some(Ok(ordinal))) => Self::gpu(ordinal),
            _ => Err(Error::invalid(format!("'{name}' is not a device; write auto, cpu, gpu or gpu:N"))),
        }
    }

    /// A simulator with faults and cancellations of its own.
    pub(crate) fn another_simulator() -> Self {
        Self::new(cpu::open()).expect("the simulator's streams are only numbers")
    }

    pub(crate) fn all_open() -> Vec<Self> {
        lock(&GPUS).values().cloned().chain([Self::cpu()]).collect()
    }
}
