from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager as _With
from pathlib import Path
from types import EllipsisType
from typing import Any, Final, Literal, NoReturn, Self, SupportsIndex, TypeAlias, final

import numpy as np
from _typeshed import StrPath
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import disjoint_base

from kopt import extend as extend
from kopt._data import (
    ArgumentType,
    Artifact,
    Diagnostic,
    Explanation,
    Options,
    Pass,
    Properties,
    Resources,
    Signature,
)

__all__ = [
    "VERSION",
    "Array",
    "Builder",
    "Device",
    "Dispatcher",
    "Event",
    "Function",
    "Global",
    "Graph",
    "HostFunction",
    "Kernel",
    "Launcher",
    "Link",
    "Module",
    "Pin",
    "Program",
    "Stream",
    "Value",
    "Variable",
    "add_package_folder",
    "array_type",
    "cache_folder",
    "copy",
    "driver_version",
    "extend",
    "gpu_count",
    "run_command",
    "set_cache_folder",
    "toolkit_version",
    "try_gpu_count",
]

_Sizes: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Index: TypeAlias = SupportsIndex | slice | EllipsisType | None
_Memory: TypeAlias = Literal["device", "pinned", "managed"]
_Stage: TypeAlias = Literal["kernel", "gpu", "nvvm", "llvm", "nvvm-ir", "ptx", "ltoir", "cubin", "manifest"]
_Stream: TypeAlias = Stream | Literal[0] | None
_Encode: TypeAlias = Callable[[Any], tuple[Hashable, tuple[Any, ...]] | None]
_Adapt: TypeAlias = Callable[[tuple[Any, ...]], tuple[tuple[Any, ...], Callable[[], object] | None]]

VERSION: Final[str]

def gpu_count() -> int:
    """How many GPUs can be used; 0 without a driver that works."""

def try_gpu_count() -> int:
    """As `gpu_count`, but a driver that does not work is an `UnavailableError`."""

def copy(source: object, target: object, stream: Stream | None) -> None:
    """A copy by the rules of `kopt.cuda`."""

def driver_version() -> tuple[int, int]:
    """The newest CUDA release that the driver supports."""

def toolkit_version() -> tuple[int, int]:
    """The CUDA release of the compiler libraries in use."""

def cache_folder() -> Path | None:
    """Where compiled code is kept; `None` if the cache is off."""

def set_cache_folder(folder: StrPath | None) -> None:
    """Moves the whole process's cache, or turns it off."""

def add_package_folder(folder: StrPath) -> None: ...
def run_command(args: Sequence[str]) -> int: ...

@final
class Module:
    """A verified program. Threads may compile one at the same time."""

    @staticmethod
    def parse(source: str | bytes, name: str = "module.mlir", *, options: Options | None = None) -> Module:
        """Reads MLIR, or LLVM IR or CUDA C++ if `name` ends in `.ll`, `.bc` or `.cu`; or a bundle.

        Diagnostics give `name` as the file. `options` has the dialects and passes that the source needs.
        """
    @staticmethod
    def parse_cuda(
        source: str | bytes,
        name: str = "module.cu",
        *,
        includes: Sequence[StrPath] = ...,
        defines: Sequence[str] = ...,
        options: Options | None = None,
    ) -> Module:
        """Reads CUDA C++ through clang. A define is `NAME` or `NAME=VALUE`."""
    @property
    def name(self) -> str: ...
    @property
    def text(self) -> str | None:
        """Its source, unless that is bytecode or it is a bundle."""
    def run_passes(self, passes: Pass) -> Module:
        """The module that a pipeline such as `canonicalize,cse`, or a function, makes of this one."""
    def bundle(
        self,
        targets: Sequence[str],
        launches: Sequence[tuple[Any, ...]] = ...,
        options: Options | None = None,
    ) -> Artifact:
        """Compiles one file that `parse` reads, and that a GPU runs without a compiler.

        A target is an architecture, or `cpu`. Each launch, `(name, grid, block, *args)`, gets a variant.
        """
    @property
    def signatures(self) -> tuple[Signature, ...]: ...
    def compile(self, stage: _Stage, options: Options | None = None) -> Artifact:
        """Compiles as far as `stage`. This needs no GPU."""
    def compile_for(
        self,
        kernel: Kernel,
        grid: _Sizes,
        block: _Sizes,
        /,
        *args: object,
        stage: _Stage,
        options: Options | None = None,
        shared_bytes: int = 0,
        cluster: _Sizes | None = None,
    ) -> Artifact:
        """Compiles the variant for a launch of one of its kernels, which may be loaded on any device."""

@final
class Link:
    """A file to link with a module: `.cu`, `.ptx`, `.cubin`, `.fatbin`, `.ltoir`, `.o` or `.a`."""

    def __new__(cls, name: str, code: str | bytes, *, includes: Sequence[StrPath] = ...) -> Self: ...
    @staticmethod
    def read(path: StrPath, *, includes: Sequence[StrPath] = ...) -> Link: ...
    @property
    def name(self) -> str: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Device:
    """`gpu`, `gpu:N`, `cpu` for the simulator, or `auto` for the first GPU if there is one."""

    def __new__(cls, name: str = "auto") -> Self: ...
    @property
    def is_gpu(self) -> bool: ...
    @property
    def properties(self) -> Properties: ...
    @property
    def default_stream(self) -> Stream: ...
    def memory(self) -> tuple[int, int]:
        """The bytes that are free, those idle in kopt's pool included, and that there are in all."""
    def empty_pool(self) -> None:
        """Waits, and gives all memory that no array has back to the system."""
    def set_stack_bytes(self, size: int) -> None:
        """Sets the stack of each GPU thread, which only recursion needs more of."""
    def load(self, module: Module, options: Options | None = None, *, _lazily: bool = False) -> Program:
        """Compiles a module for this device, and loads it."""
    def synchronize(self) -> None:
        """Waits for every stream. A kernel's fault shows here, or when an array is next read."""
    def cancel(self) -> None:
        """From another thread, stops every launch that is running on the simulator."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Program:
    """A module that is loaded on a device, with its own instance of each device variable."""

    def kernel(self, name: str) -> Kernel: ...
    def function(self, name: str) -> HostFunction:
        """Compiles the host function of that name, whose launches are of this program's kernels."""
    def variable(self, name: str) -> Array:
        """The public `memref.global` of that name. Integers read as signed; `view` changes that."""
    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]: ...

@final
class HostFunction:
    """A function of a module's host code."""

    def __call__(self, *args: object) -> Any:
        """Takes what a launch does, and waits. Gives `None`, the result, or a tuple of several."""
    @property
    def device(self) -> Device: ...
    @property
    def signature(self) -> Signature: ...
    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """With `Options.remarks`, what the optimiser did for the last call's launches."""

@final
class Kernel:
    """A kernel that is ready to launch."""

    def launch(
        self,
        grid: _Sizes,
        block: _Sizes,
        /,
        *args: object,
        stream: _Stream = None,
        shared_bytes: int = 0,
        cluster: _Sizes | None = None,
    ) -> None:
        """Checks the arguments, and starts the kernel. It waits only if an array is the host's or JAX's."""
    def prepare(
        self,
        grid: _Sizes,
        block: _Sizes,
        /,
        *args: object,
        shared_bytes: int = 0,
        cluster: _Sizes | None = None,
    ) -> Explanation:
        """Does all that `launch` would do before it starts the kernel, such as compiling a variant."""
    def tune(
        self,
        grid: _Sizes,
        block: _Sizes,
        /,
        *args: object,
        shared_bytes: int = 0,
        cluster: _Sizes | None = None,
    ) -> Explanation:
        """Times several forms of the launch's variant on copies of the arrays, and remembers the fastest."""
    @property
    def device(self) -> Device: ...
    @property
    def signature(self) -> Signature: ...
    @property
    def resources(self) -> Resources: ...
    def resident_blocks(self, threads: int, shared_bytes: int = 0) -> int:
        """The occupancy: how many such blocks the whole device holds at once."""

@final
class Dispatcher:
    """A kernel for each combination of argument types, which `compile` is asked for on first use.

    The kernel's parameters are the numbers and arrays in order, with tuples flattened and each `None` left
    out. Numbers are converted as for `Kernel.launch`, so a parameter need not have the type that was passed.

    `encode` is asked about members of enums, and about any other argument. It gives a hashable type, which
    `compile` gets in that argument's place, and the numbers and arrays to pass; or `None` to decline.

    `compile` may give a function beside the kernel. That takes each launch's arguments, and gives those to
    pass instead, with `None` or a function to call after the launch.
    """

    def __new__(
        cls,
        compile: Callable[[tuple[ArgumentType, ...]], Kernel | tuple[Kernel, _Adapt | None]],
        encode: _Encode | None = None,
    ) -> Self: ...
    def configure(
        self,
        grid: _Sizes,
        block: _Sizes,
        stream: _Stream = None,
        shared_bytes: int = 0,
        cluster: _Sizes | None = None,
    ) -> Launcher: ...
    def __getitem__(
        self,
        key: tuple[_Sizes, _Sizes] | tuple[_Sizes, _Sizes, _Stream] | tuple[_Sizes, _Sizes, _Stream, int],
        /,
    ) -> Launcher: ...
    def kernel_for(self, *args: object) -> Kernel:
        """The kernel that these arguments would launch."""
    @staticmethod
    def types_of(*args: object, encode: _Encode | None = None) -> tuple[ArgumentType, ...]:
        """What `compile` would be given for these arguments."""
    def clear(self) -> None:
        """Forgets every kernel."""

@final
class Launcher:
    """A dispatcher with a grid, a block, a stream and a size of dynamic shared memory.

    It pickles if it has no stream, and the dispatcher's functions do.
    """

    @property
    def griddim(self) -> tuple[int, int, int]: ...
    @property
    def blockdim(self) -> tuple[int, int, int]: ...
    @property
    def stream(self) -> Stream | None: ...
    @property
    def sharedmem(self) -> int: ...
    def __call__(self, *args: object) -> None: ...
    def prepare(self, *args: object) -> Explanation: ...
    def tune(self, *args: object) -> Explanation: ...

@disjoint_base
class Array:
    """An array on a device. Views share the memory, which is freed with the last of them."""

    def __new__(
        cls, source: object, device: Device | None = None, *, sync: bool = True, _is_encoded: bool = False
    ) -> Self:
        """Any library's array without a copy. NumPy's is the simulator's.

        With `sync`, its uses follow that library's work so far.
        """
    @staticmethod
    def zeros(
        device: Device,
        shape: _Sizes,
        dtype: DTypeLike,
        *,
        order: Literal["C", "F"] = "C",
        memory: _Memory = "device",
        stream: Stream | None = None,
    ) -> Array:
        """A new array, for any stream's use. It can have memory that `stream` has just finished with."""
    @staticmethod
    def from_numpy(device: Device, values: ArrayLike, *, memory: _Memory = "device") -> Array:
        """A contiguous copy, in column-major order if the original is."""
    def to_numpy(self) -> NDArray[Any]:
        """A copy, after every earlier launch. `numpy.asarray` does not copy what the host can reach."""
    def write(self, values: ArrayLike) -> None:
        """Overwrites every element, after every earlier launch. `values` is broadcast."""
    @property
    def device(self) -> Device: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def address(self) -> int: ...
    @property
    def layout(self) -> Literal["C", "F", "A"]: ...
    @property
    def is_read_only(self) -> bool: ...
    def read_only(self) -> Array:
        """A view that refuses the host's writes, and any kernel that may write to it."""
    def tensor_map(self, tile: Sequence[int], *, swizzle: int = 0, fills_nan: bool = False) -> Array:
        """CUDA's `CUtensorMap` for copying such tiles, as 128 bytes on the device. It keeps the array."""
    def reshape(self, shape: _Sizes) -> Array:
        """A view of a row-major array. One size may be -1."""
    def transpose(self, axes: Sequence[int] | None = None) -> Array: ...
    def view(self, dtype: DTypeLike) -> Array:
        """The same bytes as another type."""
    def _view_at(self, dtype: DTypeLike, offset: int, shape: Sequence[int], strides: Sequence[int]) -> Array:
        """Any view within the allocation. `offset` counts this array's elements, and `strides` the view's."""
    @property
    def _placement(self) -> int:
        """The address, only to tell its alignment. Reading `address` delays the memory's reuse."""
    def __getitem__(self, key: _Index | tuple[_Index, ...], /) -> Array:
        """Always a view; of rank 0 for one element."""
    def __len__(self) -> int: ...
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]: ...
    @property
    def __array_interface__(self) -> dict[str, Any]: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

@disjoint_base
class Stream:
    """A queue of launches and copies, which run in order."""

    def __new__(cls, device: Device, foreign: object | None = None) -> Self:
        """A new stream; or another library's, given its handle or an object with `__cuda_stream__`."""
    @property
    def device(self) -> Device: ...
    @property
    def handle(self) -> int: ...
    def synchronize(self) -> None: ...
    def is_done(self) -> bool: ...
    def wait(self, event: Event) -> None:
        """Makes later work wait for the event. The host does not wait."""
    def wait_for(self, array: Array) -> None:
        """Makes later work wait for every launch and copy so far that has the array."""
    def copy(self, source: object, target: object) -> None:
        """Starts a copy between arrays of one type and shape. It waits unless both are kopt's."""
    def capture(self, work: Callable[[], object]) -> Graph:
        """Records what `work` puts on this stream, without running it. It must not wait."""
    def __cuda_stream__(self) -> tuple[int, int]: ...

@final
class Event:
    """A point in a stream. One that was never recorded is done."""

    def __new__(cls, device: Device) -> Self: ...
    def record(self, stream: Stream | None = None) -> None: ...
    def synchronize(self) -> None: ...
    def is_done(self) -> bool: ...
    def seconds_since(self, start: Event) -> float:
        """Waits for both events, and gives the time between them on the device's clock."""

@final
class Pin:
    """The host's array, locked in memory for `kopt.cuda.pinned`."""

    def __new__(cls, device: Device, array: Array) -> Self: ...
    def close(self) -> None: ...

@final
class Graph:
    """Captured launches and copies, to be started again and again at little cost."""

    def launch(self, stream: Stream) -> None: ...

def array_type(element: str, shape: Sequence[int | None], strides: Sequence[int | None] | None = None) -> str:
    """A memref's type. `None` is known only at run time; without `strides` it is contiguous by rows."""

@final
class Value:
    """A number, a pointer or an array. It lives until the end of the construct that it was made in."""

    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Variable:
    """A name that can be set any number of times, to carry values out of arms and around loops."""

    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Function:
    """Something to call."""

    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Global:
    """A device variable."""

    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Builder:
    """A module under construction, as Rust's `kopt::build::Builder`.

    Types are strings, as MLIR spells them: `i32`, `index`, `complex<f32>`, `vector<4xf16>`, `!llvm.ptr`, and
    what `array_type` gives. A misuse raises `CompileError` at the current location, and so does every call
    after it. A function may begin in the middle of another, which goes on when it ends.
    """

    def __new__(cls, name: str) -> Self: ...
    def finish(self) -> Module:
        """Verifies the module, and ends the builder's use."""
    def to_mlir(self) -> str:
        """The text that `finish` verifies. Equal calls give equal text."""
    def fail(self, message: str) -> NoReturn:
        """Raises the frontend's own error at the current location."""
    def set_location(self, file: str, line: int, column: int) -> None:
        """Says where the next ops come from. Lines and columns count from 1."""
    def call_site(self, callee: str) -> _With[None]:
        """The ops inside are those of `callee`, which the frontend inlines at the current location."""
    def type_of(self, value: Value) -> str: ...
    def kernel(
        self,
        name: str,
        parameters: Sequence[tuple[str, str]],
        *,
        max_threads: int | None = None,
        min_blocks: int | None = None,
        max_registers: int | None = None,
    ) -> _With[list[Value]]:
        """An entry point. Each parameter is a name, for debuggers, and a type."""
    def function(
        self,
        name: str,
        parameters: Sequence[tuple[str, str]],
        results: Sequence[str] = ...,
        *,
        export: bool = False,
    ) -> _With[tuple[Function, list[Value]]]:
        """A device function, which may call itself. Linked code can call an export, with the C ABI."""
    def import_(self, name: str, parameters: Sequence[str], results: Sequence[str] = ...) -> Function:
        """Declares a function with the C ABI: one of libdevice's `__nv_*`, or one from a linked file."""
    def call(self, function: Function, /, *arguments: Value) -> list[Value]: ...
    def global_(self, name: str, type: str, data: bytes | None = None) -> Global:
        """Defines a device variable: an array with a static shape, which starts as `data` or as zeros."""
    def get_global(self, variable: Global) -> Value: ...
    def variable(self, name: str, type: str) -> Variable:
        """Declares a variable for the whole function. It is zero until set; an array must be set first."""
    def get(self, variable: Variable) -> Value: ...
    def set(self, variable: Variable, value: Value) -> None: ...
    def if_(self, condition: Value) -> _With[None]: ...
    def else_(self) -> None:
        """Inside `with b.if_(…)`, goes on to the other arm."""
    def for_(self, start: Value, stop: Value, step: Value) -> _With[Value]:
        """A loop over Python's `range`, of signed integers of one type. It gives the counter."""
    def while_(self) -> _With[None]:
        """A loop. Inside, compute the condition, pass it to `do`, and then build the body."""
    def do(self, condition: Value) -> None: ...
    def break_(self) -> None:
        """As after every jump, the rest of the current construct is dropped."""
    def continue_(self) -> None: ...
    def return_(self, *values: Value) -> None: ...
    def apply(self, op: str, /, *operands: Value, result: str | None = None) -> list[Value]:
        """Any op, by its name and keywords, such as `arith.cmpi slt` or `kernel.atomic add scope=block`.

        `result` is the type of a result that the operands do not determine, as for a conversion.
        """
    def op(self, op: str, /, *operands: Value, result: str | None = None) -> Value:
        """The first result of `apply`. An op that has none gives a value that nothing accepts."""
    def constant(self, value: object, type: str) -> Value:
        """A number, converted as a launch's argument is. A vector takes a sequence."""
    def index(self, value: int) -> Value: ...
    def table(self, type: str, data: bytes) -> Value:
        """An array in constant memory, with a static shape."""
    def load(self, array: Value, indices: Sequence[Value]) -> Value: ...
    def store(self, value: Value, array: Value, indices: Sequence[Value]) -> None: ...
    def dim(self, array: Value, dimension: int) -> Value: ...
    def shared_array(self, type: str) -> Value: ...
    def local_array(self, type: str) -> Value: ...
    def printf(self, format: str, /, *values: Value) -> None: ...
    def assert_(self, condition: Value, message: str, /, *values: Value) -> None:
        """Ends the thread with a fault unless `condition` holds. Each index fills a `{}` of the message."""
    def asm(
        self,
        ptx: str,
        constraints: str,
        operands: Sequence[Value],
        results: Sequence[str],
        *,
        side_effects: bool = True,
    ) -> list[Value]:
        """Inline PTX, which only a GPU runs, with LLVM's constraints."""
