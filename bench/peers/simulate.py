"""Launches one of `kernels.py` on kopt's simulator. Each array is the file that is named by its position."""

import json
from pathlib import Path

import kernels
import numpy as np

from kopt import cuda, types

HERE = Path(__file__).parent

if __name__ == "__main__":
    [workload] = json.loads((HERE / "workloads.json").read_text())
    arguments = [
        np.memmap(HERE / str(at), kernels.DTYPES[spec["element"]], shape=tuple(spec["shape"]))
        if isinstance(spec, dict)
        else np.float32(spec)
        for at, spec in enumerate(workload["inputs"])
    ]
    cuda.select_device("cpu")
    kernels.define(cuda, types, opt=3)[workload["name"]][workload["grid"], workload["block"]](*arguments)
