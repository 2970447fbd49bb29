"""Configures lit. `--param kopt=PATH` chooses the binary under test: by default, the dev build."""

import ctypes
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

import lit.formats

# lit defines these before it runs this file.
config: Any = globals()["config"]
lit_config: Any = globals()["lit_config"]

ROOT = Path(__file__).resolve().parent.parent


def mlir_prefix() -> Path:
    """The MLIR that cargo builds with, which brings FileCheck, not, split-file and clang."""
    name = "MLIR_SYS_220_PREFIX"
    return Path(os.environ.get(name) or tomllib.loads((ROOT / ".cargo/config.toml").read_text())["env"][name])


def has_mlir_translate() -> bool:
    """conda-forge's needs the shared MLIR, which `scripts/conda.sh` leaves out."""
    tool = mlir_prefix() / "bin/mlir-translate"
    return tool.is_file() and subprocess.run([tool, "--version"], capture_output=True).returncode == 0


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


kopt = Path(lit_config.params.get("kopt", ROOT / "target/debug/kopt")).absolute()
if not kopt.is_file():
    lit_config.fatal(f"{kopt} does not exist; run `make test-lit`, or pass --param kopt=PATH")

config.name = "kopt"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".ll", ".test", ".cu"]
config.excludes = ["Inputs"]
config.test_source_root = str(ROOT / "lit")
config.test_exec_root = str(ROOT / "target/lit")
config.substitutions.append(("%{examples}", str(ROOT / "examples")))
config.substitutions.append(("%{cuda-12}", str(ROOT / "target/cuda-12")))
config.substitutions.append(("%{python}", sys.executable))
config.substitutions.append(("%{mlir}", str(mlir_prefix())))
config.available_features.add("gpu" if has_gpu() else "no-gpu")
if has_mlir_translate():
    config.available_features.add("mlir-translate")

# lit clears the environment. These are how kopt finds NVIDIA's libraries and the GPU.
for variable in (
    "CONDA_PREFIX",
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_VISIBLE_DEVICES",
    "HOME",
    "KOPT_CUDA_HOME",
    "VIRTUAL_ENV",
    "XDG_DATA_HOME",
):
    if variable in os.environ:
        config.environment[variable] = os.environ[variable]
config.environment["KOPT_CACHE"] = "off"
# glibc overwrites what is freed, so that the use of an op that MLIR has freed fails every time.
config.environment["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165"
config.environment["PATH"] = os.pathsep.join(
    [str(kopt.parent), str(mlir_prefix() / "bin"), str(mlir_prefix() / "libexec/llvm"), os.environ["PATH"]]
)
