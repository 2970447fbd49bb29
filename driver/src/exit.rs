//! Prints the faults that nobody has read when the process exits. It is the one thing that the library prints.
#![allow(unsafe_code)]

use std::io::Write;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{process, thread};

use crate::Device;

/// A kernel that never ends must not keep the process alive.
const PATIENCE: Duration = Duration::from_secs(5);

/// The process that has something to report. A forked child leaves that to it.
static WATCHER: OnceLock<u32> = OnceLock::new();

/// Handlers run last first, so this one runs before CUDA's own, which are installed by the time of any launch.
pub(crate) fn watch() {
    WATCHER.get_or_init(|| {
        // SAFETY: the handler does not unwind.
        unsafe { libc::atexit(report) };
        process::id()
    });
}

extern "C" fn report() {
    if WATCHER.get() != Some(&process::id()) {
        return;
    }
    let (sender, receiver) = mpsc::channel();
    let collect = move || {
        for device in Device::all_open() {
            _ = sender.send(device.ledger().unread().unwrap_or_default());
        }
    };
    _ = thread::Builder::new().spawn(collect);
    while let Ok(unread) = receiver.recv_timeout(PATIENCE) {
        for fault in unread {
            _ = writeln!(std::io::stderr(), "kopt: a kernel failed, and nothing waited for it\n{fault}");
        }
    }
}
