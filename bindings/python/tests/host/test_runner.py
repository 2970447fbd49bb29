"""`python -m kopt` and `pytest --kopt`, which run a program for Numba unedited."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kopt
from kopt._run import table
from kopt._run.profile import Form, Profile, Source, Total

KERNEL = """
import numpy as np
from numba import cuda

@cuda.jit
def double(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] *= 2
"""


@pytest.fixture(autouse=True)
def current(monkeypatch):
    """Most of these tests need no device, and so run once. Their processes start in another folder."""
    if path := os.environ.get("PYTHONPATH"):
        monkeypatch.setenv("PYTHONPATH", ":".join(map(os.path.abspath, path.split(":"))))


@pytest.fixture
def python(tmp_path):
    def run(*args, path=(), status=0, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
        inherited = filter(None, [os.environ.get("PYTHONPATH")])
        variables = {"PYTHONPATH": ":".join([*map(str, path), *inherited]), "NUMBA_ENABLE_CUDASIM": "1"}
        command = [sys.executable, *args]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


SHOW = """
import sys
print(__name__, sys.argv, sys.path, sys.flags, sorted(globals()), 'sitecustomize' in sys.modules)
raise KeyError(1)
"""


@pytest.mark.parametrize("program", [["show.py"], ["./tool"], ["./app"], ["-m", "show"], ["-c", SHOW]])
def test_a_program_runs_as_under_python(python, tmp_path, program):
    (tmp_path / "tool").write_text("#!/usr/bin/env python3" + SHOW)
    (tmp_path / "app").mkdir()
    (tmp_path / "app/__main__.py").write_text(SHOW)
    plain = python("-O", *program, "--check", "a b", status=1, show=SHOW)
    bound = python("-Om", "kopt", *program, "--check", "a b", status=1)
    assert (bound.stdout, bound.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize(
    "args",
    [["-m", "kopt", "--check"], ["-m", "kopt", "--profile", "--fast", "a.py"], ["-S", "-m", "kopt", "a.py"]],
)
def test_a_command_that_cannot_work_is_refused(python, args):
    assert "Usage: python -m kopt" in python(*args, path=[Path(kopt.__file__).parents[1]], status=2).stderr


def test_children_are_bound(python):
    main = """
import multiprocessing, subprocess, sys

def show():
    from numba import cuda
    print(cuda.__name__, flush=True)

if __name__ == "__main__":
    for method in "fork", "spawn":
        child = multiprocessing.get_context(method).Process(target=show)
        child.start()
        child.join()
    subprocess.run([sys.executable, "-c", "import numba.cuda.random as r; print(r.__name__)"], cwd="/")
"""
    assert python("-m", "kopt", "main.py", main=main).stdout.split() == ["kopt.cuda"] * 2 + [
        "kopt.cuda.random"
    ]


def test_an_installed_numba_keeps_all_but_cuda(python, tmp_path):
    (tmp_path / "numba").mkdir()
    (tmp_path / "numba/__init__.py").write_text("__version__ = '9.9'")
    code = "import numba.cuda; print(numba.__version__, numba.cuda.__name__, type(numba.__loader__).__name__)"
    assert python("-m", "kopt", "-c", code).stdout == "9.9 kopt.cuda SourceFileLoader\n"


def test_a_program_without_numba_imports_nothing_more(python):
    code = "import sys; print(sorted(sys.modules))"
    assert python("-m", "kopt", "-c", code).stdout == python("-c", code).stdout


def test_the_users_sitecustomize_still_runs(python, tmp_path):
    code = "import sitecustomize; print(sitecustomize.mine)"
    done = python("-m", "kopt", "-c", code, path=[tmp_path], sitecustomize="mine = 7")
    assert (done.stdout, done.stderr) == ("7\n", "")


def test_check_sets_its_variable(python):
    assert python("-m", "kopt", "--check", "-c", "import os; print(os.environ['KOPT_CHECK'])").stdout == "1\n"


@pytest.mark.parametrize(("option", "check"), [("--kopt", None), ("--kopt-check", "1")])
def test_pytest_binds_before_conftest(python, monkeypatch, option, check):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    test = f"""
import os, subprocess, sys

def test():
    assert os.environ.get("KOPT_CHECK") == {check!r}
    subprocess.run([sys.executable, "conftest.py"], check=True)
"""
    conftest = "from numba import cuda; assert cuda.__name__ == 'kopt.cuda'"
    python("-m", "pytest", "-p", "pytest_kopt", option, conftest=conftest, test_it=test)


def test_the_profile_counts_launches_and_copies(script):
    body = """
x = cuda.to_device(np.ones(1000, np.float32))
for stream in 0, cuda.stream():
    double[4, 256, stream](x)
    cuda.synchronize()
double.forall(1000)(x)
double[1, 4](cuda.managed_array(4))
assert x.copy_to_host()[0] == x[1] == 8
"""
    text = script(KERNEL + body, prefix=["-m", "kopt", "--profile"]).stderr
    assert re.search(r"^double \(script.py:5\) +4( +[\d.]+ [mµ]?s){3}$", text, re.M)
    assert re.search(r"^to the device +1 .* 4.0 kB\nto the host +2 .* 4.0 kB$", text, re.M)
    assert "NumPy" not in text


def test_the_profile_has_remarks_and_the_host_arrays(script):
    text = script(KERNEL + "double[4096, 256](np.ones(1 << 20))", prefix=["-m", "kopt", "--profile"]).stderr
    assert "by the cost model" in text and "  optimiser  " in text
    assert "every launch took NumPy arrays, 8.4 MB in all" in text


def test_the_profile_includes_workers_and_survives_a_failure(python, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    body = """
import multiprocessing, sys

def work(_):
    double[1, 4](np.ones(4))

work(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.map(work, range(2))
sys.exit(3)
"""
    text = python("-m", "kopt", "--profile", "main.py", status=3, main=KERNEL + body).stderr
    assert text.count("kopt profile") == 1 and re.search(r"^double \(main.py:5\) +3 ", text, re.M)
    assert not list(tmp_path.glob("kopt-profile-*"))


def test_the_profile_gives_the_limits_on_a_gpu():
    device = kopt.Properties("H100", 0, "sm_90", 132, 2048, (1, 1, 1), (1, 1, 1), 1024, 0)
    form = Form(kopt.Explanation(None, kopt.Resources(128, 64, 0, 512), ()), device, 0.25)
    profile = Profile()
    profile.launches[Source("k", "k.py", 1), form] = Total(2, 0.004, blocks=8)
    text = table.render(profile)
    assert "too few blocks: at most 8, for 132 multiprocessors" in text
    assert re.search("128 registers a thread, 64 B of local memory .*, occupancy of at most 25%", text)
