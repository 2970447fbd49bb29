"""The functions that a kernel can call, their signatures, and what compiling one gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from kopt import types
from kopt.types import Signature, Type, void

if TYPE_CHECKING:
    from kopt import Module


class JitOptions(NamedTuple):
    """The options of `cuda.jit` that shape the module. The others belong to `kopt.Options`."""

    fastmath: bool = False
    #: Division by zero is an error, as in Python.
    debug: bool = False
    #: Files and objects to link, which come back in `Compiled.links`.
    link: tuple[Any, ...] = ()
    max_registers: int | None = None
    #: The most threads in a block, alone or with the fewest blocks on a multiprocessor.
    launch_bounds: int | tuple[int, ...] | None = None


class Jitted:
    """The base class of what `cuda.jit` returns. A kernel may call any instance as a device function."""

    py_func: Callable[..., Any]
    _jit_options: JitOptions = JitOptions()
    #: The signatures given to `cuda.jit`. If there are any, a call converts its arguments to the nearest.
    _declared: Sequence[Signature] = ()
    #: For a device function with signatures, what its globals held when it was defined.
    _frozen: dict[str, Any] | None = None


class Compiled(NamedTuple):
    """A function as a module."""

    module: Module
    #: The name of the kernel, or of the export.
    name: str
    return_type: Type
    #: What this function, its callees and their `declare_device`s ask to link.
    links: tuple[Any, ...]
    #: The device arrays that it names, which a launch passes after its arguments.
    captured: tuple[Any, ...] = ()
    #: It and each function that it calls, with the value that a free name had there.
    bindings: tuple[tuple[Callable[..., Any], str, Any], ...] = ()


class ExternFunction:
    """A device function that linked code defines."""

    def __init__(self, name: str, sig: Signature, link: tuple[Any, ...], abi: str) -> None:
        self.name, self.sig, self.link, self.abi = name, sig, link, abi

    def __repr__(self) -> str:
        return f"<device function {self.name}: {self.sig}>"

    def __call__(self, *arguments: Any) -> Any:
        raise RuntimeError(f"{self.name} can be called only from a kernel or a device function")


def jitted_function(host: object) -> FunctionType | None:
    """The function behind what `cuda.jit` or another compiler's decorator returned, if `host` is that.

    `functools.wraps` copies `py_func` to a wrapper, which does not stand for that function.
    """
    function = getattr(host, "py_func", None)
    is_copied = function is getattr(getattr(host, "__wrapped__", None), "py_func", None)
    return function if isinstance(function, FunctionType) and not is_copied else None


def declare_device(name: str, sig: Any, link: Any = None, abi: str = "numba") -> ExternFunction:
    """Declares a device function that `link`, or the calling kernel's `link`, defines.

    With `abi="c"` it returns its result. With `abi="numba"` it returns a status, 0 for success, and stores
    its result through a first pointer.
    """
    check_abi(abi)
    signature = parse_signature(sig)
    links = () if link is None else tuple(link) if isinstance(link, list | tuple | set) else (link,)
    return ExternFunction(name, Signature(signature.return_type or void, signature.args), links, abi)


def parse_signature(sig: Any) -> Signature:
    """Reads `"void(float32[:])"`, `void(float32[:])` or `(float32[:],)`, in these types or in Numba's."""
    if isinstance(sig, str):
        try:
            sig = eval(sig, {"__builtins__": {}, "bool": types.boolean, **vars(types)})
        except (NameError, SyntaxError) as error:
            raise TypeError(f"{sig!r} is not a signature: {error}") from None
    if hasattr(sig, "return_type") and hasattr(sig, "args"):
        return Signature(sig.return_type, sig.args)
    if isinstance(sig, tuple | list):
        return Signature(None, sig)
    raise TypeError(f"{sig!r} is not a signature; write one as 'void(float32[:])' or (float32[:],)")


def check_abi(abi: str) -> None:
    if abi not in ("c", "numba"):
        raise ValueError(f"abi is 'c' or 'numba', not {abi!r}")
