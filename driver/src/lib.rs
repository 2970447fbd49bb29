//! Compiles with NVIDIA's libraries, and launches on a GPU or the simulator.
