"""Numba's names for the errors of the driver and of the compiler libraries."""

import kopt

CudaDriverError = CudaRuntimeError = kopt.Error
CudaSupportError = NvvmSupportError = NvrtcSupportError = kopt.UnavailableError
NvvmError = NvrtcError = NvrtcCompilationError = kopt.CompileError
