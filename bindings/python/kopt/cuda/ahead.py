"""Compiling a function to PTX or LTO-IR, which needs no GPU."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any, Literal, Unpack

import kopt
from kopt.cuda import config, options
from kopt.cuda.compiler import Compiled, compile_device, compile_kernel, parse_signature
from kopt.cuda.devices import get_current_device
from kopt.cuda.dispatcher import kernel_arguments
from kopt.cuda.links import LinkableCode
from kopt.types import Type

__all__ = [
    "compile",
    "compile_all",
    "compile_for_current_device",
    "compile_ptx",
    "compile_ptx_for_current_device",
]


def compile(
    pyfunc: Callable[..., Any],
    sig: Any,
    *,
    cc: tuple[int, int] | tuple[int, int, str] | None = None,
    abi: str = "c",
    abi_info: dict[str, str] | None = None,
    output: Literal["ptx", "ltoir"] = "ptx",
    **keywords: Unpack[options.Keywords],
) -> tuple[Any, Type]:
    """A device function's code, or with `device=False` a kernel's, and its return type.

    PTX is a string, and LTO-IR is bytes. `abi_info={"abi_name": name}` names a device function's symbol.
    `cc=(9, 0)` compiles for sm_90, and `cc=(9, 0, "a")` for sm_90a.
    """
    code, compiled = _compile(pyfunc, sig, cc=cc, abi=abi, abi_info=abi_info, output=output, **keywords)
    return code, compiled.return_type


def compile_all(pyfunc: Callable[..., Any], sig: Any, **keywords: Any) -> tuple[list[Any], Type]:
    """As `compile`, but by default to LTO-IR, and the code is a list that goes on with what it must link.

    Each of those is a `LinkableCode`, or a `kopt.Link` if it was given as one. CUDA C++ stays source.
    """
    code, compiled = _compile(pyfunc, sig, **{"output": "ltoir", **keywords})
    links = [
        item if isinstance(item, LinkableCode | kopt.Link) else LinkableCode.from_path(item)
        for item in compiled.links
    ]
    # Link-time optimisation has put them into the PTX.
    is_linked = keywords.get("lto") and isinstance(code, str)
    return [code, *([] if is_linked else links)], compiled.return_type


def compile_ptx(pyfunc: Callable[..., Any], sig: Any, **keywords: Any) -> tuple[str, Type]:
    """As `compile`, but by default for a kernel, and with `abi="numba"`."""
    return compile(pyfunc, sig, output="ptx", **{"device": False, "abi": "numba", **keywords})


def compile_for_current_device(pyfunc: Callable[..., Any], sig: Any, **keywords: Any) -> tuple[Any, Type]:
    return compile(pyfunc, sig, cc=get_current_device().compute_capability, **keywords)


def compile_ptx_for_current_device(pyfunc: Callable[..., Any], sig: Any, **keywords: Any) -> tuple[str, Type]:
    return compile_ptx(pyfunc, sig, cc=get_current_device().compute_capability, **keywords)


def _compile(
    pyfunc: Callable[..., Any],
    sig: Any,
    *,
    output: Literal["ptx", "ltoir"],
    cc: object = None,
    abi: str = "c",
    abi_info: dict[str, str] | None = None,
    **keywords: Unpack[options.Keywords],
) -> tuple[Any, Compiled]:
    if output not in ("ptx", "ltoir"):
        raise ValueError(f"output is 'ptx' or 'ltoir', not {output!r}")
    cc = config.FORCE_CUDA_CC if cc is None else cc
    arch = None if cc is None else _architecture(cc)
    settings, signature = options.read(keywords), parse_signature(sig)
    if keywords.get("device", True):
        name = (abi_info or {}).get("abi_name")
        compiled = compile_device(pyfunc, signature.args, settings.frontend, signature.return_type, abi, name)
    else:
        compiled = compile_kernel(pyfunc, kernel_arguments(signature), settings.frontend)
    artifact = compiled.module.compile(output, settings.options(compiled, arch))
    options.warn(artifact.diagnostics)
    return artifact.text if output == "ptx" else artifact.data, compiled


def _architecture(cc: object) -> str:
    match cc:
        case (Integral() as major, Integral() as minor, *suffix) if (
            int(major) > 0 and int(minor) in range(10) and suffix in ([], [""], ["a"], ["f"])
        ):
            return f"sm_{int(major)}{int(minor)}{suffix[0] if suffix else ''}"
    raise ValueError(f"cc is a compute capability such as (9, 0), (9, 0, 'a') or (10, 0, 'f'), not {cc!r}")
