"""Exceptions and plain data. The extension makes these by position, so the order of fields matters."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

from kopt import _raised
from kopt._native import Link
from kopt.extend import Op

Pass: TypeAlias = str | Callable[[Op], object]
Point: TypeAlias = Literal["input", "kernel", "optimized", "gpu"]


@dataclass(frozen=True)
class Location:
    """A place in a source file. Lines and columns count from 1, and 0 is unknown."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


@dataclass(frozen=True)
class Diagnostic:
    """A message about a program or a call."""

    severity: Literal["error", "warning", "note", "remark"]
    location: Location | None
    message: str
    notes: tuple["Diagnostic", ...] = ()

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return "\n".join([f"{place}{self.severity}: {self.message}", *map(str, self.notes)])


class Error(Exception):
    """Why a call failed. At least one of `diagnostics` is an error."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        # The next class in line may be a kernel's own exception, which takes other arguments.
        self.args = (self.diagnostics,)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics)).removeprefix("error: ")


class CompileError(Error):
    """The program is invalid, or cannot be compiled for the target."""


class UnavailableError(Error):
    """This machine lacks the library or the device that the call needs."""


class InvalidError(Error, ValueError):
    """The call's arguments were refused, and nothing was done."""


class FaultError(Error):
    """A kernel failed while it ran. If it raised an exception, this is also an instance of that class."""

    def __new__(cls, diagnostics: Iterable[Diagnostic]) -> Self:
        if cls is FaultError and isinstance(diagnostics, Sequence):
            messages = (each.message for each in diagnostics if each.severity == "error")
            if (raised := _raised.instance(cls, next(messages, ""))) is not None:
                return raised
        return super().__new__(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return FaultError, (self.diagnostics,), vars(self)


class DeviceError(Error):
    """The device could not do what was asked; it may be out of memory, for one."""


class CancelledError(Error):
    """`Device.cancel` stopped the launch."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to compile. Each field is a flag of `kopt compile`."""

    arch: str | None = None
    """The target, such as `sm_90`. The default is the GPU in use, or the first present, or else `sm_75`."""
    opt_level: int = 2
    fast_math: bool = False
    """Speed over accuracy. It decides those of the next four switches that are `None`."""
    ftz: bool | None = None
    prec_div: bool | None = None
    prec_sqrt: bool | None = None
    fma: bool | None = None
    check: bool = False
    """Whether to check memory accesses as the kernel runs."""
    debug: Literal["none", "lines", "full"] = "none"
    link: Sequence[Link] = ()
    lto: bool = False
    remarks: bool = False
    """Whether diagnostics include what the optimiser did, and why it left the rest."""
    reassociate: bool = False
    """Whether the tensor cores may reorder sums of products of `f16` or `bf16`."""
    dialects: Sequence[str] = ()
    """The IRDL of dialects that the source has ops of."""
    passes: Sequence[tuple[Point, Pass]] = ()
    """Pipelines and functions, each after the point of the lowering at which it runs."""


@dataclass(frozen=True)
class Artifact:
    """What a compilation produced, with its warnings and remarks."""

    data: bytes
    diagnostics: tuple[Diagnostic, ...]

    @property
    def text(self) -> str:
        """The output as text, which every stage but `ltoir` and `cubin` is."""
        return self.data.decode()


@dataclass(frozen=True)
class Properties:
    """What does not change about a device. The simulator has an H100's limits, and no ordinal or arch."""

    name: str
    ordinal: int | None
    arch: str | None
    multiprocessors: int
    max_threads_per_multiprocessor: int
    max_grid: tuple[int, int, int]
    max_block: tuple[int, int, int]
    max_threads: int
    max_shared_bytes: int


@dataclass(frozen=True)
class Resources:
    """What a kernel takes of its device. Registers and local bytes are a thread's; 0 on the simulator."""

    registers: int
    local_bytes: int
    static_shared_bytes: int
    max_threads: int


@dataclass(frozen=True)
class Explanation:
    """Which code serves a launch, and why."""

    variant: int | None
    """Counted in the order in which the kernel's were compiled; `None` for the general kernel."""
    resources: Resources
    diagnostics: tuple[Diagnostic, ...]
    """A warning if a variant could not be compiled, and with `Options.remarks` what the optimiser did."""


@dataclass(frozen=True)
class Parameter:
    """A kernel's parameter. In `shape` and `strides`, which count elements, `None` is any number."""

    kind: Literal["scalar", "array", "pointer", "bytes"]
    element: str | None = None
    """As MLIR spells it."""
    written: bool = False
    shape: tuple[int | None, ...] | None = None
    strides: tuple[int | None, ...] | None = None
    """`None` for an array that must be contiguous in row-major order."""
    size: int | None = None
    """How many bytes a struct has."""


@dataclass(frozen=True)
class Signature:
    """A kernel's outside. `name` is the source's, and `symbol` the PTX's."""

    name: str
    symbol: str
    parameters: tuple[Parameter, ...]
    static_shared_bytes: int
    max_threads: int | None
    cooperative: bool


@dataclass(frozen=True)
class NumberType:
    """The type of a number that a `Dispatcher` was passed, by NumPy's name.

    Python's are `bool`, `int64` (`uint64` from 2**63 on), `float64` and `complex128`.
    """

    dtype: str


@dataclass(frozen=True)
class ArrayType:
    """The type of an array that a `Dispatcher` was passed."""

    dtype: str
    ndim: int
    layout: Literal["C", "F", "A"]
    """Contiguous in row-major order, or else in column-major order, or else neither."""
    is_read_only: bool


ArgumentType: TypeAlias = NumberType | ArrayType | tuple["ArgumentType", ...] | None
