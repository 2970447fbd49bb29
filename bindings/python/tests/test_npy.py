"""The command's reader of `.npy` files, held against NumPy's."""

import io
import subprocess
import sys

import numpy as np


def test_the_command_reads_each_spelling_of_a_type_as_numpy_does(tmp_path):
    kinds = {"b": "i1", "i": "i{}", "u": "i{}", "f": "f{}", "c": "complex<f{}>"}
    spellings = [order + code for order in ["", *"<>=|"] for code in [*np.typecodes["All"], "f4", "u2", "c8"]]
    usable = {name: np.dtype(name) for name in [*spellings, *np.sctypeDict] if name != "a"}
    # Other packages add types of their own to NumPy's table.
    usable = {name: it for name, it in usable.items() if it.type.__module__ == "numpy"}
    usable = {name: it for name, it in usable.items() if it.kind in kinds and it.char not in "gG"}
    parameters, flags, expected = [], [], []
    for index, (name, dtype) in enumerate(usable.items()):
        header = repr({"descr": name, "fortran_order": False, "shape": (2,)}).encode()
        file = b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + np.array([0, 3], dtype).tobytes()
        (tmp_path / f"{index}.npy").write_bytes(file)
        expected.append(np.load(io.BytesIO(file)))
        element = kinds[dtype.kind].format(dtype.itemsize * (4 if dtype.kind == "c" else 8))
        parameters.append(f"%x{index}: memref<?x{element}>")
        flags += [f"--arg={tmp_path}/{index}.npy", f"--save={index}={tmp_path}/saved{index}.npy"]
    (tmp_path / "k.mlir").write_text(f"kernel.func @k({', '.join(parameters)}) {{ kernel.return }}")
    launch = [tmp_path / "k.mlir", "--device=cpu", "--grid=1", "--block=1"]
    subprocess.run([sys.executable, "-m", "kopt", "run", *launch, *flags], check=True)
    for index, array in enumerate(expected):
        np.testing.assert_array_equal(np.load(tmp_path / f"saved{index}.npy"), array, strict=True)
