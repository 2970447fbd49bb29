//! Runs kernels on the CPU, and checks them.

#[allow(dead_code)]
mod libdevice;
