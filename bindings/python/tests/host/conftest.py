"""Each test of `kopt.cuda`'s host side runs on the simulator, and again on the GPU."""

import os
import subprocess
import sys

import pytest

from kopt import cuda


@pytest.fixture(autouse=True)
def current(device):
    yield cuda.select_device(0 if device.is_gpu else "cpu")
    cuda.close()


@pytest.fixture
def script(device, tmp_path):
    """Runs a text as a file in a process of its own, and gives the finished process."""

    def run(text, *, prefix=(), **variables):
        (tmp_path / "script.py").write_text(text)
        environment = os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(not device.is_gpu))} | variables
        command = [sys.executable, *prefix, "script.py"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run
