//! Tests take turns on a device, because a fault goes to whoever synchronises next.

use std::sync::{Mutex, PoisonError};

use kopt::Device;

pub fn with_device_lock<T>(device: &Device, test: impl FnOnce(&Device) -> T) -> T {
    static LOCKS: [Mutex<()>; 2] = [const { Mutex::new(()) }; 2];
    let _turn = LOCKS[usize::from(device.arch().is_some())].lock().unwrap_or_else(PoisonError::into_inner);
    test(device)
}
