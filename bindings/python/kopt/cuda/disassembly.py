"""Reading a kernel's compiled code."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile

_CONSTANT = re.compile(r"^(?:\.\w+ )*\.const \.align \d+ \.[a-z](\d+) [\w$]+(?:\[(\d+)\])?", re.MULTILINE)


def constant_bytes(ptx: str) -> int:
    """The size of the variables that it declares in constant memory."""
    return sum(int(bits) // 8 * int(count or 1) for bits, count in _CONSTANT.findall(ptx))


def disassemble(cubin: bytes, switch: str) -> str:
    """What NVIDIA's `nvdisasm` prints for a cubin."""
    homes = filter(None, map(os.environ.get, ("KOPT_CUDA_HOME", "CUDA_HOME", "CUDA_PATH")))
    folders = [*(os.path.join(home, "bin") for home in homes), *os.get_exec_path()]
    tool = shutil.which("nvdisasm", path=os.pathsep.join(folders))
    if tool is None:
        raise RuntimeError("nvdisasm was not found; install CUDA's toolkit, and put its bin folder on PATH")
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        done = subprocess.run([tool, switch, file.name], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"nvdisasm failed: {done.stderr.strip()}")
    return done.stdout
