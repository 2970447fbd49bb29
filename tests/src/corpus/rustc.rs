//! What rustc leaves in its IR. rustc.ll is made from this file by
//!   RUSTC_BOOTSTRAP=1 rustc --edition 2024 --target nvptx64-nvidia-cuda --crate-type lib -O --emit llvm-ir rustc.rs

#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx::{_block_dim_x, _block_idx_x, _thread_idx_x, trap};
use core::slice;
use core::sync::atomic::{AtomicU32, Ordering};

fn thread() -> usize {
    unsafe { (_block_idx_x() * _block_dim_x() + _thread_idx_x()) as usize }
}

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn row_dots(a: *const f32, x: *const f32, out: *mut f32, width: usize) {
    let (row, x) =
        unsafe { (slice::from_raw_parts(a.add(thread() * width), width), slice::from_raw_parts(x, width)) };
    unsafe { *out.add(thread()) = row.iter().zip(x).map(|(a, x)| a * x).fold(0.0, |sum, term| sum + term) };
}

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn count(keys: *const u32, bins: *const AtomicU32, length: usize) {
    let bins = unsafe { slice::from_raw_parts(bins, length) };
    let Some(bin) = bins.get(unsafe { *keys.add(thread()) } as usize) else { unsafe { trap() } };
    bin.fetch_add(1, Ordering::Relaxed);
}

#[unsafe(no_mangle)]
unsafe extern "ptx-kernel" fn shift(x: *mut i32) {
    unsafe { *x.add(thread()) = (*x.add(thread() + 1)).checked_mul(3).unwrap_or(-1) };
}
