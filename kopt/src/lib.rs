//! A GPU kernel compiler on MLIR.
