"""What a job is, and the means to make one in any array module."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

#: An H100's rate of copying, which turns a job's fewest bytes into its ceiling.
BYTES_PER_SECOND = 3e12

SIZES = "full", "ragged", "small"

Shape = tuple[int, ...]


class Launch(NamedTuple):
    kernel: str
    grid: Shape
    block: Shape
    arguments: list[Any]
    #: What the twin in C++ takes after those, in place of the arrays' shapes.
    sizes: Shape = ()


class Library(NamedTuple):
    """The same work in PyTorch."""

    #: Takes the module `torch`, and then the operands as contiguous tensors. This alone is timed.
    call: Callable[..., Any]
    operands: list[Any]
    #: Makes the call's result like the job's first output.
    finish: Callable[[Any], Any] = lambda result: result


class Job(NamedTuple):
    launches: list[Launch]
    #: Every array that the launches write.
    outputs: list[Any]
    fewest_bytes: float = 0
    library: Library | None = None
    #: The program's earlier steps, so that kopt has seen the step's number change. They are not timed.
    earlier: Sequence[Launch] = ()
    tolerance: float = 2e-5


class Maker:
    """Makes a job's arrays with `xp`, which is NumPy or CuPy. If `blank`, zeros stand for random numbers."""

    def __init__(self, xp: Any, sizes: str = "full", blank: bool = False) -> None:
        if sizes not in SIZES:
            raise ValueError(f"sizes is one of {', '.join(SIZES)}, not {sizes!r}")
        self.xp, self.sizes, self.blank = xp, sizes, blank

    def size(self, full: int | Shape, small: int | Shape) -> Any:
        """The small size suits the simulator. A ragged side is 2000 for 2048, and so on."""
        if self.sizes == "small":
            return small
        if self.sizes == "ragged" and isinstance(full, int) and full in (1024, 2048, 4096, 8192):
            return full * 125 // 128
        return full

    def zeros(self, shape: int | Shape, dtype: str = "f") -> Any:
        return self.xp.zeros(shape, dtype)

    def rand(self, shape: int | Shape, low: float = -1.0, high: float = 1.0, dtype: str = "f") -> Any:
        if self.blank:
            return self.zeros(shape, dtype)
        return self.xp.random.uniform(low, high, shape).astype(dtype)

    def ints(self, shape: int | Shape, low: int, high: int) -> Any:
        if self.blank:
            return self.zeros(shape, "i")
        return self.xp.random.randint(low, high, shape).astype("i", copy=False)


def up(n: int, block: int) -> int:
    return -(-n // block)


def line(n: int, block: int = 256) -> tuple[Shape, Shape]:
    """The grid and the block for `n` threads."""
    return (up(n, block),), (block,)


def plane(n: int) -> tuple[Shape, Shape]:
    """The grid and the block for `n` by `n` threads, as PolyBench/GPU shapes them."""
    return (up(n, 32), up(n, 8)), (32, 8)
