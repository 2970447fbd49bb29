//! The two moments after which CUDA must not be called: a fork, in the child, and the start of the process's exit.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Error, ErrorKind, Result};

pub(crate) const FORK_ADVICE: &str = "CUDA was started before this process was forked, and does not survive a fork; \
    start workers with spawn or forkserver, or fork before anything asks for a GPU";

static IS_FORKED: AtomicBool = AtomicBool::new(false);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// CUDA has just started.
pub(crate) fn watch() {
    extern "C" fn forked() {
        IS_FORKED.store(true, Relaxed);
    }
    extern "C" fn exiting() {
        IS_EXITING.store(true, Relaxed);
    }
    // SAFETY: the handlers only set a flag.
    unsafe {
        libc::pthread_atfork(None, None, Some(forked));
        libc::atexit(exiting);
    }
}

pub(crate) fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}

pub(crate) fn is_exiting() -> bool {
    IS_EXITING.load(Relaxed)
}

pub(crate) fn refuse_after_fork() -> Result<()> {
    if is_forked() {
        Err(Error::new(ErrorKind::Unavailable, format!("cannot use the GPU: {FORK_ADVICE}")))
    } else {
        Ok(())
    }
}
