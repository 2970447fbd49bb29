//! Runs kernels on the CPU, and checks them.
