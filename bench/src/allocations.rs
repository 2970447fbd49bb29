//! The system's allocator, with a count of each thread's calls.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// How often Rust code on this thread has allocated.
pub fn count() -> usize {
    COUNT.get()
}

thread_local!(static COUNT: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn counted(memory: *mut u8) -> *mut u8 {
    COUNT.set(COUNT.get() + 1);
    memory
}

// SAFETY: every call goes to the system's allocator as it came.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        counted(System.alloc(layout))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        counted(System.alloc_zeroed(layout))
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        counted(System.realloc(memory, layout, size))
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        System.dealloc(memory, layout);
    }
}
