"""Sharing a process and a GPU with other libraries, threads and children."""

import collections
import gc
import random
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kopt
from kopt import cuda

GIB = 1 << 30


@cuda.jit
def hold(gate):
    """Runs until the host opens the gate, or for ten seconds."""
    for _ in range(10_000):
        if cuda.atomic.add(gate, 0, 0) == 0:
            cuda.nanosleep(1_000_000)


@cuda.jit
def add(x, value, naps):
    for _ in range(naps):
        cuda.nanosleep(100_000)
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        x[i] += value


@cuda.jit
def check(x):
    assert x[0] < 2


@pytest.fixture
def on_gpu(device):
    if not device.is_gpu:
        pytest.skip("needs a GPU")


@pytest.fixture
def torch(on_gpu):
    return pytest.importorskip("torch")


@pytest.mark.parametrize("is_default", [True, False])
def test_nothing_waits_for_queued_work(torch, is_default):
    gate, stream = cuda.mapped_array(1, np.int32), cuda.default_stream() if is_default else cuda.stream()
    tensor, kernel, host = torch.zeros(4, device="cuda"), cuda.jit(add.py_func), np.ones(1 << 20)
    kernel[1, 1](x := cuda.device_array_like(host), 1, 0)
    with cuda.pinned(host):
        hold[1, 1, stream](gate)
        x.copy_to_device(host, stream)
        made = [cuda.device_array(8), cuda.device_array(8, stream=stream), cuda.pinned_array(8)]
        made += [cuda.managed_array(8), cuda.as_cuda_array(tensor), torch.from_dlpack(cuda.device_array(8))]
        del made, kernel
        gc.collect()
        assert not stream.query()
        gate[0] = 1
    assert x.copy_to_host().all()


def test_exported_memory_outlives_another_librarys_work(torch):
    side = torch.cuda.Stream()
    torch.zeros(4, device="cuda").fill_(1), torch.cuda._sleep(1)
    # The large one is freed at once, and the small one within a second.
    for size, cycles in (2 * GIB, 10**8), (1024, 3 * 10**9):
        with torch.cuda.stream(side):
            theirs = torch.from_dlpack(cuda.device_array(size, np.float32))
            torch.cuda._sleep(cycles)
            theirs.fill_(1)
        del theirs
        later = collections.deque(maxlen=2)
        while not side.query():
            later.append(cuda.device_array(size, np.float32))
            time.sleep(0.01)
        assert not any(torch.from_dlpack(x).any() for x in later)


def test_the_pool_gives_memory_back(torch):
    def taken():
        return free - torch.cuda.mem_get_info()[0]

    cuda.get_current_device().empty_pool()
    free, total = torch.cuda.mem_get_info()
    for _ in range(3):
        torch.from_dlpack(cuda.device_array(free * 2 // 3, np.uint8))
    cuda.synchronize()
    assert taken() < total / 32
    with pytest.raises(kopt.DeviceError, match="out of memory"):
        cuda.device_array(total, np.uint8)
    cuda.device_array(GIB // 2, np.uint8)
    cuda.get_current_device().empty_pool()
    assert taken() < GIB / 8


def test_torch_captures_launches(torch):
    tensor, graph, kernel = torch.zeros(8, device="cuda"), torch.cuda.CUDAGraph(), cuda.jit(add.py_func)
    garbage = [cuda.device_array(8), cuda.pinned_array(8), torch.from_dlpack(cuda.device_array(GIB))]
    fresh, total = cuda.device_array(8, np.float32), cuda.device_array(4, np.float32)
    tensor += 0
    with torch.cuda.graph(graph):
        tensor += 10
        kernel[1, 8](tensor, 1, 0)
        garbage.clear()
        kernel[1, 8](fresh, 2, 0)
        kernel[1, 8](temporary := cuda.device_array(4, np.float32), 1, 0)
        total.copy_to_device(fresh[::2])
    del kernel, fresh, temporary
    gc.collect()
    cuda.get_current_device().empty_pool()
    bystanders = [cuda.device_array(8, np.float32) for _ in range(4)]
    graph.replay(), graph.replay()
    assert (tensor.tolist(), total.copy_to_host().tolist()) == ([22] * 8, [4] * 4)
    assert not any(x.copy_to_host().any() for x in bystanders)


def test_a_fault_in_torchs_graph_is_raised(torch):
    tensor, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    tensor += 0
    with torch.cuda.graph(graph):
        tensor += 1
        check[1, 1](tensor)
    graph.replay(), cuda.synchronize(), graph.replay(), torch.cuda.synchronize()
    with pytest.raises(kopt.FaultError, match="AssertionError"):
        add[1, 1](tensor, 1, 0)


def test_threads_streams_frees_and_torch(torch):
    def work(seed):
        choose, side = random.Random(seed), torch.cuda.Stream()
        streams = [0, cuda.stream(), cuda.external_stream(side.cuda_stream), cuda.per_thread_default_stream()]
        for value in range(1, 150):
            size, stream = choose.choice([1, 1000, 1 << 20, 3 << 20]), choose.choice(streams)
            with torch.cuda.stream(side):
                x = choose.choice(MAKERS)(torch, size, choose.choice(streams))
                # Whoever got this memory too soon would not find zeros.
                add[8, 128, choose.choice(streams)](
                    cuda.device_array(size, np.int32), -1, choose.randrange(4)
                )
                add[8, 128, stream](x, value, choose.randrange(3))
                if choose.random() < 0.5:
                    assert (x.copy_to_host() == value).all()
                else:
                    theirs = torch.from_dlpack(x)
                    del x
                    assert (theirs == value).all()
                    torch.cuda._sleep(100_000)
                    theirs.fill_(-1)
            if value % 50 == seed:
                cuda.synchronize()

    with ThreadPoolExecutor(6) as pool:
        assert len(list(pool.map(work, range(6)))) == 6


MAKERS = [
    lambda torch, size, stream: cuda.device_array(size, np.int32, stream=stream).bind(0),
    lambda torch, size, stream: cuda.to_device(np.zeros(size, np.int32)),
    lambda torch, size, stream: cuda.as_cuda_array(torch.zeros(size, dtype=torch.int32, device="cuda")),
]


def test_a_copy_gives_a_fault_only_to_those_it_concerns():
    x = cuda.to_device(np.full(1, 2))
    check[1, 1](x)
    with ThreadPoolExecutor(1) as other:
        other.submit(lambda: (select_like(x), cuda.to_device(np.ones(3)).copy_to_host())).result()
        assert isinstance(other.submit(x.copy_to_host).exception(), kopt.FaultError)
    with pytest.raises(kopt.FaultError):
        x.copy_to_host()


def select_like(x):
    cuda.select_device(0 if x.device.is_gpu else "cpu")


FAILING = """
from kopt import cuda

@cuda.jit
def fail(x):
    assert x[0] == 1

fail[1, 1](cuda.device_array(1))
"""


def test_an_unread_fault_is_printed_at_exit(script):
    assert re.search(r"script.py:6:\d+: error: assertion failed", script(FAILING).stderr)
    handled = "import contextlib\nwith contextlib.suppress(Exception):\n    cuda.synchronize()"
    assert script(FAILING + handled).stderr == ""


FORKING = """
import multiprocessing
import numpy as np
from kopt import cuda

def fill(x):
    x[0] = 1

def job():
    try:
        cuda.jit(fill)[1, 1](np.zeros(1))
        return cuda.get_current_device().name
    except Exception as error:
        return error

def in_a_child():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.apply(job))

cuda.compile_ptx(fill, "void(float64[:])"), cuda.jit("void(float64[:])")(fill)
import kopt; kopt.Module.parse("kernel.func @k() { kernel.return }").compile("cubin")
in_a_child()
print(job())
in_a_child()
"""


def test_compiling_does_not_spoil_a_fork_and_running_says_so(on_gpu, script):
    early, parent, late = script(FORKING).stdout.splitlines()
    assert early == parent and "does not survive a fork" in late


DRIVER = """
int cuInit(unsigned flags) { return STATUS; }
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
int cuGetErrorName(int code, const char **name) { *name = "NAME"; return 0; }
int cuGetErrorString(int code, const char **words) { *words = "words"; return 0; }
"""
ASKING = """
import kopt
from kopt import cuda
for ask in kopt.Device, cuda.get_current_device:
    try:
        print(ask())
    except kopt.UnavailableError as error:
        print(error)
"""


@pytest.mark.parametrize(
    ("status", "version", "words"),
    [
        (34, 13000, ["stub"] * 2),
        (803, 13000, ["mismatched"] * 2),
        (3, 13000, ["fork"] * 2),
        (0, 11080, ["CUDA 11.8"] * 2),
        (100, 13000, ["cpu", "simulator"]),
    ],
)
def test_only_a_missing_gpu_gives_the_simulator(script, tmp_path, status, version, words):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    flags = [f"-DSTATUS={status}", f"-DVERSION={version}", "-shared", "-fPIC", "-xc", "-"]
    subprocess.run(["cc", *flags, "-o", tmp_path / "libcuda.so.1"], input=DRIVER, text=True, check=True)
    (tmp_path / "libcuda.so").symlink_to("libcuda.so.1")
    answers = script(ASKING, LD_LIBRARY_PATH=str(tmp_path), NUMBA_ENABLE_CUDASIM="0").stdout.splitlines()
    assert [word in answer for word, answer in zip(words, answers, strict=True)] == [True, True], answers
