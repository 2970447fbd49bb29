"""A GPU kernel compiler on MLIR.

Parse a `Module`. Then either compile it to any stage, which needs no GPU, or load it on a `Device` and
launch a `Kernel` on numbers and arrays.

The public modules are this one, `build`, `extend`, `types`, `cuda`, and within `cuda`: `bf16`, `config`,
`cudadrv`, `errors`, `extending`, `libdevice` and `random`. The others may change in any release.
"""

import os
import sys

from kopt import _native
from kopt._data import (
    ArgumentType,
    ArrayType,
    Artifact,
    CancelledError,
    CompileError,
    DeviceError,
    Diagnostic,
    Error,
    Explanation,
    FaultError,
    InvalidError,
    Location,
    NumberType,
    Options,
    Parameter,
    Properties,
    Resources,
    Signature,
    UnavailableError,
)
from kopt._install import install
from kopt._native import (
    Array,
    Device,
    Dispatcher,
    Event,
    Graph,
    HostFunction,
    Kernel,
    Launcher,
    Link,
    Module,
    Program,
    Stream,
    cache_folder,
    driver_version,
    gpu_count,
    set_cache_folder,
)

__all__ = [
    "ArgumentType",
    "Array",
    "ArrayType",
    "Artifact",
    "CancelledError",
    "CompileError",
    "Device",
    "DeviceError",
    "Diagnostic",
    "Dispatcher",
    "Error",
    "Event",
    "Explanation",
    "FaultError",
    "Graph",
    "HostFunction",
    "InvalidError",
    "Kernel",
    "Launcher",
    "Link",
    "Location",
    "Module",
    "NumberType",
    "Options",
    "Parameter",
    "Program",
    "Properties",
    "Resources",
    "Signature",
    "Stream",
    "UnavailableError",
    "cache_folder",
    "driver_version",
    "gpu_count",
    "install",
    "set_cache_folder",
]
__version__ = _native.VERSION

# The `cuda13` and `cuda12` extras install here.
for _folder in sys.path:
    if os.path.isabs(_folder) and os.path.isdir(os.path.join(_folder, "nvidia")):
        _native.add_package_folder(_folder)
