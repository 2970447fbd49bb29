"""`cuda.jit`, and what it returns. A launch comes back to Python only to compile a kernel that it lacks."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from types import FunctionType
from typing import Any, NoReturn, TextIO, TypeVar, Unpack, overload

import kopt
from kopt import types
from kopt.cuda import adapters, arguments, options, overloads
from kopt.cuda.compiler import (
    Jitted,
    compile_device,
    compile_kernel,
    freeze,
    jitted_function,
    parse_signature,
)
from kopt.cuda.devices import Device, get_current_device
from kopt.cuda.instance import Overload
from kopt.cuda.launchers import Launcher
from kopt.cuda.overloads import Arguments
from kopt.cuda.streams import AnyStream

_T = TypeVar("_T")
# A block of so many has room for 255 registers a thread, which is the most that any kernel takes.
_FORALL_THREADS = 256


@overload
def jit(func_or_sig: Callable[..., Any], **keywords: Unpack[options.Keywords]) -> Dispatcher: ...
@overload
def jit(
    func_or_sig: object = None, **keywords: Unpack[options.Keywords]
) -> Callable[[Callable[..., Any]], Dispatcher]: ...
def jit(func_or_sig: Any = None, **keywords: Unpack[options.Keywords]) -> Any:
    """Makes a kernel of a function, or with `device=True` a device function.

    A kernel with a signature, or a list of them, is compiled now and takes only those types. Any other is
    compiled when a launch first passes it each combination of types.
    """
    settings, is_device = options.read(keywords), keywords.get("device", False)
    is_bare = callable(func_or_sig) and not hasattr(func_or_sig, "return_type")
    given = [] if is_bare or func_or_sig is None else func_or_sig
    declared = [parse_signature(each) for each in (given if isinstance(given, list) else [given])]

    def decorate(function: Callable[..., Any]) -> Dispatcher:
        function = jitted_function(function) or function
        if not isinstance(function, FunctionType):
            raise TypeError(f"cuda.jit takes a Python function, not a {type(function).__name__}")
        frozen = freeze(function) if is_device and declared else None
        dispatcher = Dispatcher(
            function, declared, settings, is_device, frozen, keywords.get("extensions") or ()
        )
        for signature in [] if is_device else declared:
            dispatcher.compile(signature)
        return dispatcher

    return decorate(func_or_sig) if is_bare else decorate


class Dispatcher(Jitted):
    """A kernel, launched as `kernel[grid, block, stream, shared_bytes](*args)`, or a device function."""

    __name__: str

    def __init__(
        self,
        py_func: Callable[..., Any],
        declared: Sequence[types.Signature],
        settings: options.Settings,
        is_device: bool,
        frozen: dict[str, Any] | None = None,
        extensions: Iterable[Any] = (),
    ) -> None:
        settings = settings.for_launches()
        functools.update_wrapper(self, py_func, updated=())
        self.py_func, self._declared, self._jit_options = py_func, declared, settings.frontend
        self.overloads: dict[Arguments, Overload] = {}
        self._settings, self._is_device, self._frozen = settings, is_device, frozen
        self._waits = settings.frontend.debug or settings.backend["check"]
        #: What may replace a launch's arguments, by `prepare_args`.
        self.extensions = list(extensions)
        #: What `specialize` has made.
        self.specializations: dict[Arguments, Dispatcher] = {}
        self._natives: dict[Device, kopt.Dispatcher] = {}

    def __getitem__(self, key: Any) -> kopt.Launcher | Launcher:
        device = get_current_device()
        launcher = (self._natives.get(device) or self._native(device))[key]
        return self._in_python(launcher, device) if self._waits or self.extensions else launcher

    def configure(
        self, griddim: Any, blockdim: Any, stream: AnyStream = 0, sharedmem: int = 0, cluster: Any = None
    ) -> kopt.Launcher | Launcher:
        """As `self[griddim, blockdim, stream, sharedmem]`, with `cluster` blocks in each cluster."""
        device = get_current_device()
        launcher = self._native(device).configure(griddim, blockdim, stream, sharedmem, cluster)
        return self._in_python(launcher, device) if self._waits or self.extensions else launcher

    def forall(
        self, ntasks: int, tpb: int = 0, stream: AnyStream = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        """A launch along x of at least `ntasks` threads, in blocks of `tpb` or a size that suits."""
        if min(operator.index(ntasks), operator.index(tpb)) < 0:
            raise ValueError(f"forall cannot launch {ntasks} tasks in blocks of {tpb}")
        bounds = self._jit_options.launch_bounds
        threads = tpb or min(_FORALL_THREADS, (bounds[0] if isinstance(bounds, tuple) else bounds) or 1024)

        def launch(*args: object) -> None:
            if ntasks:
                self[(int(ntasks) + threads - 1) // threads, threads, stream, sharedmem](*args)

        return launch

    def __call__(self, *args: object, **keywords: object) -> NoReturn:
        if self._is_device:
            raise ValueError(f"'{self.__name__}' is a device function, which only a kernel can call")
        raise ValueError(f"a kernel needs a launch's shape; write {self.__name__}[blocks, threads](...)")

    def compile(self, sig: Any) -> Overload:
        """Compiles for these types now. What the function's globals hold now is fixed in it."""
        signature = parse_signature(sig)
        args = signature.args if self._is_device else kernel_arguments(signature)
        if args not in self.overloads:
            if self._is_device:
                compiled = compile_device(self, args, self._jit_options, signature.return_type)
            else:
                compiled = compile_kernel(self, args, self._jit_options)
            self.overloads.setdefault(args, Overload(compiled, self._settings))
        return self.overloads[args]

    def specialize(self, *args: object) -> Dispatcher:
        """A kernel that is compiled now, and takes only the types of these arguments."""
        signature = types.void(*self._signature_for(kopt.Dispatcher.types_of(*args, encode=arguments.encode)))
        if signature.args not in self.specializations:
            special = Dispatcher(
                self.py_func, [signature], self._settings, self._is_device, self._frozen, self.extensions
            )
            special.overloads[signature.args] = self.compile(signature)
            self.specializations[signature.args] = special
        return self.specializations[signature.args]

    @property
    def specialized(self) -> bool:
        """Whether it takes just one signature."""
        return len(self._declared) == 1

    @property
    def signatures(self) -> list[Arguments]:
        """The types that it has been compiled for."""
        return list(self.overloads)

    def inspect_mlir(self, signature: Any = None) -> Any:
        """The `kernel` dialect for one signature; without one, a dictionary for all that were compiled."""
        return self._each(signature, Overload.inspect_mlir)

    def inspect_llvm(self, signature: Any = None) -> Any:
        return self._each(signature, Overload.inspect_llvm)

    def inspect_asm(self, signature: Any = None) -> Any:
        return self._each(signature, Overload.inspect_asm)

    def inspect_lto_ptx(self, signature: Any = None) -> Any:
        return self._each(signature, Overload.inspect_lto_ptx)

    def inspect_sass(self, signature: Any = None) -> Any:
        return self._each(signature, Overload.inspect_sass)

    def inspect_sass_cfg(self, signature: Any = None) -> Any:
        return self._each(signature, Overload.inspect_sass_cfg)

    def inspect_types(self, file: TextIO | None = None) -> None:
        """Prints each signature that was compiled, and its `kernel` dialect, with every value's type."""
        for args, each in list(self.overloads.items()):
            print(f"{self.__name__}({', '.join(map(str, args))}) -> {each._compiled.return_type}", file=file)
            print(each.inspect_mlir(), file=file)

    def get_const_mem_size(self, signature: Any = None) -> Any:
        return self._each(self._or_only(signature), lambda it: it.const_mem_size)

    def get_regs_per_thread(self, signature: Any = None) -> Any:
        return self._resource(signature, "registers")

    def get_local_mem_per_thread(self, signature: Any = None) -> Any:
        return self._resource(signature, "local_bytes")

    def get_shared_mem_per_block(self, signature: Any = None) -> Any:
        return self._resource(signature, "static_shared_bytes")

    def get_max_threads_per_block(self, signature: Any = None) -> Any:
        return self._resource(signature, "max_threads")

    def __reduce__(self) -> tuple[Any, ...]:
        from kopt.cuda import pickling

        bindings = [each for overload in self.overloads.values() for each in overload._compiled.bindings]
        return pickling.loads, (pickling.dumps(self, bindings),)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.py_func, self._declared, self._settings, self._is_device, self._frozen, self.extensions

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Dispatcher.__init__(self, *state)

    def __repr__(self) -> str:
        return f"<{'device function' if self._is_device else 'kernel'} {self.__name__}>"

    def _native(self, device: Device) -> kopt.Dispatcher:
        if self._is_device:
            self()
        if device not in self._natives:
            self._natives[device] = kopt.Dispatcher(functools.partial(self._serve, device), arguments.encode)
        return self._natives[device]

    def _in_python(self, launcher: kopt.Launcher, device: Device) -> Launcher:
        return Launcher(launcher, self.extensions, device if self._waits else None)

    def _serve(self, device: Device, given: tuple[kopt.ArgumentType, ...]) -> tuple[kopt.Kernel, Any]:
        """The kernel for arguments of these types, and what each launch must do to them first."""
        args = self._signature_for(given)
        chosen = self.compile(args)
        kernel = chosen._kernel(device._native)
        return kernel, adapters.adapter(kernel, given, args, chosen._compiled.captured)

    def _signature_for(self, given: Sequence[kopt.ArgumentType]) -> Arguments:
        args = tuple(map(arguments.as_type, given))
        declared = [signature.args for signature in self._declared]
        return overloads.nearest(self.__name__, declared, args) if declared else args

    def _each(self, signature: Any, query: Callable[[Overload], _T]) -> _T | dict[Arguments, _T]:
        if signature is not None:
            return query(self.compile(signature))
        return {args: query(each) for args, each in list(self.overloads.items())}

    def _resource(self, signature: Any, name: str) -> Any:
        return self._each(self._or_only(signature), lambda it: getattr(it._kernel().resources, name))

    def _or_only(self, signature: Any) -> Any:
        """As in Numba, a kernel of just one signature needs none to be named."""
        return self._declared[0] if signature is None and self.specialized else signature


CUDADispatcher = Dispatcher


def kernel_arguments(signature: types.Signature) -> Arguments:
    if signature.return_type not in (None, types.void):
        raise TypeError(
            f"a kernel returns void, not {signature.return_type}; a device function has device=True"
        )
    return signature.args
