"""Devices for the tests. Those on a GPU skip without one, unless KOPT_TEST_REQUIRE_GPU is set."""

import os
from collections.abc import Callable

import pytest

import kopt

os.environ["KOPT_CACHE"] = "off"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
kopt.set_cache_folder(None)


@pytest.fixture
def gpu() -> kopt.Device:
    if kopt.gpu_count() == 0 and not os.environ.get("KOPT_TEST_REQUIRE_GPU"):
        pytest.skip("needs a GPU")
    return kopt.Device("gpu")


@pytest.fixture
def cpu() -> kopt.Device:
    return kopt.Device("cpu")


@pytest.fixture(params=["cpu", "gpu"])
def device(request: pytest.FixtureRequest) -> kopt.Device:
    device: kopt.Device = request.getfixturevalue(request.param)
    return device


@pytest.fixture(name="load")
def load_fixture() -> Callable[[kopt.Device, str], kopt.Kernel]:
    """Gives the kernel `k` of a text."""
    return lambda device, text: device.load(kopt.Module.parse(text)).kernel("k")
