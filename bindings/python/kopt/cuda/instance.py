"""A function that is compiled for one combination of types, and the forms in which it can be shown."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

import kopt
from kopt.cuda import options
from kopt.cuda.compiler import Compiled
from kopt.cuda.devices import get_current_device


class Overload:
    """A function for one combination of types, which is loaded on each device that needs it."""

    def __init__(self, compiled: Compiled, settings: options.Settings) -> None:
        self._compiled, self._options = compiled, settings.options(compiled)
        # The assembler's warnings are about bounds, so a kernel with one is always assembled.
        self._is_lazy = settings.frontend.max_registers is None and settings.frontend.launch_bounds is None
        self._kernels: dict[kopt.Device, kopt.Kernel] = {}

    def _kernel(self, device: kopt.Device | None = None) -> kopt.Kernel:
        device = device or get_current_device()._native
        if device not in self._kernels:
            program = device.load(self._compiled.module, self._options, _lazily=self._is_lazy)
            options.warn(program.diagnostics)
            self._kernels[device] = program.kernel(self._compiled.name)
        return self._kernels[device]

    def max_cooperative_grid_blocks(self, blockdim: int | Sequence[int], dynsmemsize: int = 0) -> int:
        """The largest grid that can use `cg.this_grid().sync()`."""
        return self._kernel().resident_blocks(math.prod(np.atleast_1d(blockdim).tolist()), dynsmemsize)

    @property
    def cooperative(self) -> bool:
        """Whether it has a barrier across the grid."""
        return any(signature.cooperative for signature in self._compiled.module.signatures)

    def inspect_mlir(self) -> str:
        return self._compiled.module.compile("kernel", self._options).text

    def inspect_llvm(self) -> str:
        return self._compiled.module.compile("nvvm-ir", self._options).text

    def inspect_asm(self) -> str:
        """Its PTX before linking."""
        return self._compiled.module.compile("ptx", dataclasses.replace(self._options, lto=False)).text

    def inspect_lto_ptx(self) -> str:
        """Its PTX after link-time optimisation, with its links."""
        return self._compiled.module.compile("ptx", dataclasses.replace(self._options, lto=True)).text

    def inspect_sass(self) -> str:
        """Its machine code, which needs `nvdisasm`."""
        return self._disassemble("--print-line-info-inline")

    def inspect_sass_cfg(self) -> str:
        """The control flow of its machine code, for Graphviz."""
        return self._disassemble("--output-control-flow-graph")

    @property
    def const_mem_size(self) -> int:
        from kopt.cuda import disassembly

        return disassembly.constant_bytes(self.inspect_asm())

    def _disassemble(self, switch: str) -> str:
        from kopt.cuda import disassembly

        return disassembly.disassemble(self._compiled.module.compile("cubin", self._options).data, switch)
