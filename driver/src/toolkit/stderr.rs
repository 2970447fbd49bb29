//! Catches what a library writes to standard error, without taking that stream from the host's other threads.
//!
//! Linux lets a thread have a table of descriptors of its own. The library runs on such a thread, for which alone
//! descriptor 2 is a file in memory.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsRawFd;
use std::{panic, thread};

use rustix::fs::{MemfdFlags, memfd_create};

/// Compilers recurse over their input. Only the pages in use take memory.
const STACK_BYTES: usize = 256 << 20;

/// What `work` gives, and what it has written. It must use no descriptor that was open before, and leave none open.
pub(super) fn capture<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<(T, String)> {
    let run = || {
        let file = divert().inspect_err(|why| tracing::warn!("cannot catch standard error: {why}"));
        let (result, mut written) = (work(), Vec::new());
        if let Ok(mut file) = file {
            file.rewind()?;
            file.read_to_end(&mut written)?;
        }
        Ok((result, String::from_utf8_lossy(&written).into_owned()))
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run)?;
        thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

/// Gives the calling thread its own standard error.
fn divert() -> io::Result<File> {
    // Containers often forbid `unshare`, and kernels before 5.9 lack `close_range`.
    // SAFETY: only this thread's copies of the descriptors are closed, and it uses none of them.
    let is_private = unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0
            || libc::unshare(libc::CLONE_FILES) == 0
    };
    if !is_private {
        return Err(io::Error::last_os_error());
    }
    let file = File::from(memfd_create("stderr", MemfdFlags::CLOEXEC)?);
    // SAFETY: the file is open, and the descriptor that it replaces is this thread's alone.
    match unsafe { libc::dup2(file.as_raw_fd(), libc::STDERR_FILENO) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(file),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn threads_catch_only_their_own_words() {
        let both = std::sync::Barrier::new(2);
        let say = |words: &str| {
            let work = || {
                both.wait();
                io::stderr().write_all(words.as_bytes()).unwrap();
                both.wait();
            };
            assert_eq!(capture(work).unwrap().1, words);
        };
        thread::scope(|scope| {
            scope.spawn(|| say("one"));
            say("other");
        });
    }
}
