//! Ctrl-C for the simulator, whose launches run on the calling thread.
//!
//! Python's handler only sets a flag for the interpreter. So during a launch another stands before it, and cancels.
//! That costs a few system calls, where a second thread to watch the flag would cost each launch two wake-ups.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use pyo3::prelude::*;

use crate::classes::is_gpu;
use crate::data::Raise;

/// Starts kernels on the device, without the interpreter's lock.
pub(crate) fn run<T: Send>(
    py: Python,
    device: &kopt::Device,
    work: impl FnOnce() -> kopt::Result<T> + Send,
) -> PyResult<T> {
    if is_gpu(device) {
        return py.detach(work).raise(py);
    }
    let hook = Hook::install();
    py.check_signals()?;
    let outcome = py.detach(work);
    drop(hook);
    py.check_signals().and_then(|()| outcome.raise(py))
}

/// The address of the handler that [`cancel`] stands before.
static NEXT: AtomicUsize = AtomicUsize::new(0);

/// Holds the action to put back.
struct Hook(libc::sigaction);

impl Hook {
    /// Only on the main thread, where Python raises `KeyboardInterrupt`, and which alone sets its handlers.
    fn install() -> Option<Self> {
        // SAFETY: zeros are a valid `sigaction`, and `cancel` is fit to be a handler.
        unsafe {
            let mut old: libc::sigaction = mem::zeroed();
            let own = cancel as *const () as usize;
            let is_plain_handler = libc::gettid() == libc::getpid()
                && libc::sigaction(libc::SIGINT, ptr::null(), &mut old) == 0
                && ![libc::SIG_DFL, libc::SIG_IGN, own].contains(&old.sa_sigaction)
                && old.sa_flags & libc::SA_SIGINFO == 0;
            is_plain_handler.then(|| {
                NEXT.store(old.sa_sigaction, Relaxed);
                libc::sigaction(libc::SIGINT, &libc::sigaction { sa_sigaction: own, ..old }, ptr::null_mut());
                Self(old)
            })
        }
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        // SAFETY: the action came from the system.
        unsafe { libc::sigaction(libc::SIGINT, &self.0, ptr::null_mut()) };
    }
}

/// The simulator is open already, so this only changes atomic counters, as a handler may.
extern "C" fn cancel(signal: c_int) {
    // SAFETY: `install` has stored a handler of this type.
    let next = unsafe { mem::transmute::<usize, extern "C" fn(c_int)>(NEXT.load(Relaxed)) };
    next(signal);
    kopt::Device::cpu().cancel();
}
