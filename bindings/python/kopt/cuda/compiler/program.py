"""A module in the making: its entry point, and an instance of each device function for each list of types."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from types import FunctionType
from typing import Any

from kopt import CompileError, Diagnostic, Module, build, types
from kopt.cuda.compiler import arrays, indexing, library
from kopt.cuda.compiler.attributes import lift
from kopt.cuda.compiler.casts import cast, unwrap
from kopt.cuda.compiler.functions import Compiled, JitOptions, check_abi, jitted_function
from kopt.cuda.compiler.guards import Exit
from kopt.cuda.compiler.merges import Guesses, Scope
from kopt.cuda.compiler.rules import choose_signature, unify_all
from kopt.cuda.compiler.source import Definition, NotConstant, Refusal, Source, TypingError, Unresolved
from kopt.cuda.compiler.statements import Statements
from kopt.cuda.compiler.tape import Tape, handles
from kopt.cuda.compiler.values import (
    NONE,
    Aggregate,
    Constant,
    Dynamic,
    Memref,
    Opaque,
    Ref,
    Value,
    as_local,
    as_parameter,
    as_public,
    assemble,
    integer,
    leaves,
    mlir,
)
from kopt.types import Type

# A tuple that grows with each round of a loop, or with each call, would never settle.
_MOST_PASSES = 50
_DEEPEST_CALLS = 40


class Instance:
    """A function with a value for each parameter: a constant, or one that is made of the `parameters`."""

    tape: Tape
    handle: build.Function | None = None

    def __init__(
        self, name: str, scope: Scope, parameters: list[tuple[str, Type, Ref]], result: Type | None
    ) -> None:
        self.name, self.scope, self.parameters = name, scope, parameters
        self.declared = self.result = result
        self.is_recursive = False

    def spelled(self) -> list[tuple[str, str]]:
        return [(name, mlir(ty)) for name, ty, _ in self.parameters]

    def play(self, b: build.Builder, arguments: Sequence[build.Value]) -> None:
        for (_, _, ref), argument in zip(self.parameters, arguments, strict=True):
            ref.handle = argument
        self.tape.play(b, self.tape.block)

    def function(self, b: build.Builder) -> build.Function:
        """The device function, which is built when it is first called."""
        if self.handle is None:
            _locate(b, self.tape.source)
            results = [mlir(ty) for _, ty in leaves(self.result or types.none)]
            with b.function(self.name, self.spelled(), results) as (self.handle, arguments):
                self.play(b, arguments)
        return self.handle


class Program:
    """Compiles one entry point, with all that it calls."""

    def __init__(self, function: Callable[..., Any], options: JitOptions) -> None:
        function = jitted_function(function) or function
        if not isinstance(function, FunctionType):
            raise TypeError(f"only a Python function can be compiled, not a {type(function).__name__}")
        self.options, self.links = options, list(options.link)
        self.sources: dict[object, Source] = {}
        self.instances: dict[object, Instance] = {}
        self.depth = 0
        self.is_export = False
        #: The lines that have had a remark.
        self.remarks: set[tuple[str, int]] = set()
        #: The arrays that are the launch's dynamic shared memory.
        self.dynamic_shared: set[Ref] = set()
        self.local_arrays: set[Ref] = set()
        self.entry = self.source(function)

    def kernel(self, args: Sequence[Type]) -> Compiled:
        source, options = self.entry, self.options
        t = Tape(self, source, options)
        with _Locating(t):
            given = [assemble(as_parameter(ty), iter(Ref, None)) for ty in args]
            arguments, refs = _bind(t, source, given, {}), [ref for each in given for ref in t.flatten(each)]
            names = [
                leaf
                for name, each in zip(source.positional, given, strict=False)
                for leaf in leaves(each.ty, name)
            ]
        instance = Instance(
            source.name, dict(arguments), [(*leaf, ref) for leaf, ref in zip(names, refs, strict=True)], None
        )
        self._infer(instance, source, options, is_kernel=True)
        instance.tape.block[:0] = t.block
        bounds = options.launch_bounds
        threads, blocks = (*bounds, None)[:2] if isinstance(bounds, tuple) else (bounds, None)

        def play(b: build.Builder) -> None:
            limits = {"max_threads": threads, "min_blocks": blocks, "max_registers": options.max_registers}
            with b.kernel(source.name, instance.spelled(), **limits) as parameters:
                instance.play(b, parameters)

        return Compiled(self._build(play), source.name, types.none, tuple(self.links))

    def export(self, args: Sequence[Type], declared: Type | None, abi: str, name: str | None) -> Compiled:
        check_abi(abi)
        self.is_export = True
        source, t = self.entry, Tape(self, self.entry, self.options)
        pointer = Dynamic(types.voidptr, Ref())
        with _Locating(t):
            given = [assemble(as_parameter(ty), iter(Ref, None)) for ty in args]
            result = self.call_source(t, source, given, {}, result=declared)
            named = [("result", pointer)] * (abi == "numba") + list(
                zip(source.positional, given, strict=False)
            )
            parameters = [
                (*leaf, ref)
                for name, each in named
                for leaf, ref in zip(leaves(each.ty, name), t.flatten(each), strict=True)
            ]
            if abi == "numba":
                _store(t, pointer, result, 0)
            returned = Constant(types.int32, 0) if abi == "numba" else result
            t.return_(returned)
        wrapper = Instance(name or source.name, {}, parameters, returned.ty)
        wrapper.tape = t

        def play(b: build.Builder) -> None:
            results = [mlir(ty) for _, ty in leaves(returned.ty)]
            with b.function(wrapper.name, wrapper.spelled(), results, export=True) as (_, arguments):
                wrapper.play(b, arguments)

        return Compiled(self._build(play), wrapper.name, as_public(result.ty), tuple(self.links))

    def source(
        self, function: FunctionType, inner: Definition | None = None, frozen: dict[str, Any] | None = None
    ) -> Source:
        if (key := inner or (function, id(frozen))) not in self.sources:
            self.sources[key] = Source(function, inner, frozen)
        return self.sources[key]

    def link(self, links: Iterable[Any]) -> None:
        self.links += [each for each in links if each not in self.links]

    def call(self, t: Tape, function: Any, *arguments: Value) -> Value:
        """Calls a function of the compiler's library."""
        return self.call_source(
            t, self.source(function), list(arguments), {}, options=JitOptions(t.options.fastmath)
        )

    def call_jitted(self, t: Tape, callee: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        """Calls one of `cuda.jit`'s functions, or another compiler's that has a `py_func`."""
        source = self.source(callee.py_func, frozen=getattr(callee, "_frozen", None))
        own = getattr(callee, "_jit_options", JitOptions())
        options = JitOptions(own.fastmath or t.options.fastmath, own.debug or t.options.debug)
        self.link(own.link)
        result = None
        if declared := getattr(callee, "_declared", ()):
            results = {each.args: each.return_type for each in declared}
            bound = {name: unwrap(t, value) for name, value in _bind(t, source, arguments, keywords).items()}
            overload = choose_signature(source.name, results, [each.ty for each in bound.values()])
            keywords = {
                name: cast(t, value, ty) for (name, value), ty in zip(bound.items(), overload, strict=True)
            }
            arguments, result = [], results[overload]
        return self.call_source(t, source, arguments, keywords, options=options, result=result)

    def call_source(
        self,
        t: Tape,
        source: Source,
        arguments: list[Value],
        keywords: dict[str, Value],
        captured: dict[str, Value] | None = None,
        options: JitOptions | None = None,
        result: Type | None = None,
    ) -> Value:
        bound, options = _bind(t, source, arguments, keywords) | (captured or {}), options or t.options
        try:
            try:
                instance = self._instance(source, bound, options, result, keep_constants=False)
            except TypingError as error:
                if not isinstance(error.__cause__, NotConstant):
                    raise
                instance = self._instance(source, bound, options, result, keep_constants=True)
        except TypingError as error:
            if source is self.entry and not self.depth:
                raise
            first = error.diagnostics[0]
            if source.file == library.__file__:
                raise Refusal(first.message) from None
            note = Diagnostic("note", t.source.locate(t.node), f"'{source.name}' is called here")
            raise TypingError(
                [Diagnostic("error", first.location, first.message, (*first.notes, note))]
            ) from error.__cause__
        if instance.result is None:
            raise Unresolved(f"'{source.name}' recurses on every path, so what it returns has no type")
        refs = [ref for value in bound.values() for ref in t.flatten(value)]
        made = t.produce(
            len(list(leaves(instance.result))), lambda b: b.call(instance.function(b), *handles(refs))
        )
        lends_local = any(_holds_local(value.ty) for value in bound.values())
        return assemble(as_local(instance.result) if lends_local else instance.result, iter(made))

    def _instance(
        self,
        source: Source,
        arguments: dict[str, Value],
        options: JitOptions,
        result: Type | None,
        keep_constants: bool,
    ) -> Instance:
        constants = tuple(map(_constants, arguments.values())) if keep_constants else None
        key = (
            source,
            tuple(as_parameter(each.ty) for each in arguments.values()),
            constants,
            options[:2],
            result,
        )
        if instance := self.instances.get(key):
            instance.is_recursive = True
            return instance
        if self.depth == _DEEPEST_CALLS:
            raise Refusal(f"calls nest more than {_DEEPEST_CALLS} deep, each with new types or constants")
        scope: Scope = {}
        parameters = []
        for name, value in arguments.items():
            own = [(*leaf, Ref()) for leaf in leaves(as_parameter(value.ty), name)]
            received = assemble(as_parameter(value.ty), (ref for _, _, ref in own))
            scope[name] = _with_constants(received, value) if keep_constants else received
            parameters += own
        self.instances[key] = instance = Instance(
            f"{source.name}.{len(self.instances)}", scope, parameters, result
        )
        self.depth += 1
        try:
            self._infer(instance, source, options)
        except (TypingError, Unresolved):
            self._forget(list(self.instances).index(key))
            raise
        finally:
            self.depth -= 1
        return instance

    def _infer(
        self, instance: Instance, source: Source, options: JitOptions, is_kernel: bool = False
    ) -> None:
        """Records the function again and again, until its variables and its result keep their types."""
        guesses = Guesses()
        known = len(self.instances)
        for _ in range(_MOST_PASSES):
            instance.tape = t = Tape(self, source, options)
            body, instance.is_recursive = Statements(t, dict(instance.scope), guesses), False
            with _Locating(t):
                body.run()
                is_settled, before = body.merger.finish(), instance.result
                instance.result = _result(t, body, instance, is_kernel)
                if is_settled and not (instance.is_recursive and instance.result != before):
                    if not body.unresolved:
                        return _finish(t, body, instance.result or types.none)
                    if self._awaits_caller(instance):
                        return _finish(t, body, instance.result) if instance.result else None
                    reason, t.node = body.unresolved
                    raise Refusal(str(reason))
            if instance.is_recursive and instance.result != before:
                self._forget(known)
        with _Locating(t):
            raise Refusal(
                f"the types in '{source.name}' change with every round of a loop, or with every call"
            )

    def _awaits_caller(self, instance: Instance) -> bool:
        """Whether a function further out was called back before it had a result, and so will be redone."""
        return any(
            each.is_recursive and each.result is None and each is not instance
            for each in self.instances.values()
        )

    def _forget(self, first: int) -> None:
        self.instances = dict(list(self.instances.items())[:first])

    def _build(self, play: Callable[[build.Builder], None]) -> Module:
        b = build.Builder(self.entry.name)
        _locate(b, self.entry)
        try:
            play(b)
            return b.finish()
        except CompileError as error:
            raise TypingError(error.diagnostics) from None


class _Locating:
    """Turns a refusal into an error at the tape's node."""

    def __init__(self, t: Tape) -> None:
        self.t = t

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, RecursionError):
            error = Refusal("this code nests too deeply; split it with variables or functions")
        if isinstance(error, Refusal):
            raise TypingError([Diagnostic("error", self.t.source.locate(self.t.node), str(error))]) from error


def _locate(b: build.Builder, source: Source) -> None:
    b.set_location(source.file, source.tree.lineno, source.tree.col_offset + 1)


def _bind(
    t: Tape, source: Source, arguments: Sequence[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    """A value for each parameter, in order."""
    if source.tree.args.vararg or source.tree.args.kwarg:
        raise Refusal(f"'{source.name}' takes *args or **kwargs, which are not supported")
    if len(arguments) > len(source.positional):
        raise Refusal(f"'{source.name}' takes {len(source.positional)} arguments, not {len(arguments)}")
    bound = dict(zip(source.positional, arguments, strict=False))
    for name in keywords:
        if name in bound or name not in source.parameters:
            problem = "already has a value for" if name in bound else "has no parameter"
            raise Refusal(f"'{source.name}' {problem} '{name}'")
    bound |= keywords
    defaults = source.defaults()
    for name in source.parameters:
        if name not in bound and name not in defaults:
            raise Refusal(f"'{source.name}' needs a value for '{name}'")
    with t.into(t.block):
        return {name: bound.get(name) or lift(t, defaults[name]) for name in source.parameters}


def _result(t: Tape, body: Statements, instance: Instance, is_kernel: bool) -> Type | None:
    result = instance.result
    for value, _, t.node in body.returns:
        if is_kernel and value.ty != types.none:
            raise Refusal(f"a kernel cannot return a value, here {value.ty}; store it in an array")
        if _holds_local(value.ty):
            raise Refusal("a local array ends with its function, and cannot be returned; pass one in")
        if instance.declared is None or isinstance(instance.declared, types.Array):
            earlier = [result] if result and result is not instance.declared else []
            result = unify_all("the result", [*earlier, value.ty])
    return result if result or body.unresolved else types.none


def _holds_local(ty: Type) -> bool:
    return any(isinstance(leaf, Memref) and leaf.local for _, leaf in leaves(ty))


def _finish(t: Tape, body: Statements, result: Type) -> None:
    for value, gap, node in body.returns:
        with t.into(gap, node):
            value = NONE if result == types.none else cast(t, value, result)
            if isinstance(node, Exit):
                t.set(Exit, result, value)
            else:
                t.return_(value)
    t.return_(t.get(Exit, result))


def _constants(value: Value) -> object:
    if isinstance(value, Aggregate):
        return tuple(map(_constants, value.items))
    return repr(value.value) if isinstance(value, Constant) and not isinstance(value.ty, Opaque) else None


def _with_constants(received: Value, given: Value) -> Value:
    if isinstance(received, Aggregate) and isinstance(given, Aggregate):
        return Aggregate(map(_with_constants, received.items, given.items), given.kind, given.fields)
    return Constant(given.ty, given.value) if isinstance(given, Constant) else received


def _store(t: Tape, pointer: Value, value: Value, at: int) -> int:
    """Stores a result `at` bytes past a pointer, as C lays out a struct, and gives where it ends."""
    alignment = _alignment(value.ty)
    at += -at % alignment
    if isinstance(value, Aggregate) and not value.kind:
        for item in value.items:
            at = _store(t, pointer, item, at)
        return at + -at % alignment
    if value.ty == types.none:
        return at
    indexing.pointee(
        t, indexing.offset(t, pointer, value.ty, integer(at)) if at else pointer, value.ty
    ).store(value)
    return at + arrays.item_size(value.ty)


def _alignment(ty: Type) -> int:
    parts = [getattr(leaf, "underlying_float", leaf) for _, leaf in leaves(ty)]
    if not all(isinstance(part, types.Scalar) for part in parts):
        raise Refusal(f"an exported function returns numbers and tuples of them, not {ty}")
    return max(map(arrays.item_size, parts), default=1)
