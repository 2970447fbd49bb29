"""A module in the making: its entry point, and an instance of each device function for each list of types."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from kopt import CompileError, Diagnostic, Module, build, types
from kopt.cuda.compiler.errors import NotConstant, Refusal, TypingError, Unresolved, warn_of_widening
from kopt.cuda.compiler.model.functions import Compiled, JitOptions, jitted_function
from kopt.cuda.compiler.model.kinds import as_local, as_parameter, holds_local, mlir
from kopt.cuda.compiler.model.rules import choose_signature, unify_all
from kopt.cuda.compiler.model.tape import Origin, Tape, handles
from kopt.cuda.compiler.model.values import (
    NONE,
    Aggregate,
    Constant,
    Dynamic,
    Ref,
    Value,
    assemble,
    one_or_more,
)
from kopt.cuda.compiler.namespace.attributes import lift
from kopt.cuda.compiler.operations import library
from kopt.cuda.compiler.operations.casts import cast, present
from kopt.cuda.compiler.reader.frozen import snapshot
from kopt.cuda.compiler.reader.source import Source
from kopt.cuda.compiler.reader.tree import Place
from kopt.cuda.compiler.walk import closures
from kopt.cuda.compiler.walk.merges import Guesses, Scope
from kopt.cuda.compiler.walk.statements import Statements
from kopt.types import Opaque, Type

# A tuple that grows with each round of a loop, or with each call, would never settle.
_MAX_PASSES = 50
_DEEPEST_CALLS = 40

#: A device array of the host's, and its type. Every function takes them all, after its own parameters.
Captured: TypeAlias = tuple[object, Type]
# The variable for the result of a `return` that need not jump.
_RESULT = object()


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

    def spelled(self, captured: Sequence[Captured]) -> list[tuple[str, str]]:
        return [(name, mlir(ty)) for name, ty, _ in self.parameters] + [("", mlir(ty)) for _, ty in captured]

    def play(self, b: build.Builder, arguments: Sequence[build.Value]) -> None:
        own = [ref for _, _, ref in self.parameters]
        captured = [self.tape.captured[number] for number in range(len(arguments) - len(own))]
        for ref, argument in zip(own + captured, arguments, strict=True):
            ref.handle = argument
        self.tape.play(b, self.tape.block)

    def function(self, b: build.Builder, captured: Sequence[Captured]) -> build.Function:
        """The device function, which is built when it is first called."""
        if self.handle is None:
            locate(b, self.tape.source)
            results = self.tape.results()
            with b.function(self.name, self.spelled(captured), results) as (self.handle, arguments):
                self.play(b, arguments)
        return self.handle


class Program:
    """Compiles one entry point, with all that it calls."""

    def __init__(self, function: Callable[..., Any], options: JitOptions) -> None:
        frozen, function = getattr(function, "_frozen", None), jitted_function(function) or function
        if not isinstance(function, FunctionType):
            raise TypeError(f"only a Python function can be compiled, not a {type(function).__name__}")
        self.options, self.links = options, list(options.link)
        self.sources: dict[object, Source] = {}
        self.instances: dict[object, Instance] = {}
        self.depth = 0
        self.abi: str | None = None
        self.widening: dict[tuple[str, int], str] = {}
        self.captured: list[Captured] = []
        self.origins: dict[Ref, Origin] = {}
        self.choices: dict[object, Any] = {}
        self.entry = self.source(function, frozen)

    def kernel(self, args: Sequence[Type]) -> Compiled:
        source, options = self.entry, self.options
        t = Tape(self, source, options)
        with Locating(t):
            given, parameters = receive(t, args)
            arguments = bind(t, source, given, {})
        instance = Instance(source.name, dict(arguments), parameters, None)
        self._infer(instance, source, options, is_kernel=True, captured=t.captured)
        instance.tape.block[:0] = t.block
        bounds = options.launch_bounds
        threads, blocks = (*bounds, None)[:2] if isinstance(bounds, tuple) else (bounds, None)

        def play(b: build.Builder) -> None:
            limits = {"max_threads": threads, "min_blocks": blocks, "max_registers": options.max_registers}
            with b.kernel(source.name, instance.spelled(self.captured), **limits) as parameters:
                instance.play(b, parameters)

        captured = tuple(array for array, _ in self.captured)
        bindings = tuple(
            (each.function, name, snapshot(value))
            for each in self.sources.values()
            for name, value in each.bindings.items()
        )
        return Compiled(self.build(play), source.name, types.none, tuple(self.links), captured, bindings)

    def source(
        self,
        function: FunctionType,
        frozen: dict[str, Any] | None = None,
        code: CodeType | None = None,
        parent: Source | None = None,
    ) -> Source:
        if (key := (function, id(frozen or None), id(code), parent)) not in self.sources:
            self.sources[key] = Source(function, frozen, code, parent)
        return self.sources[key]

    def capture(self, t: Tape, array: object) -> Value:
        from kopt.cuda.overloads import type_of

        if self.abi:
            raise Refusal(
                "a function that is compiled alone cannot name a device array; pass it as an argument"
            )
        if not any(known is array for known, _ in self.captured):
            try:
                self.captured.append((array, as_parameter(type_of(array))))
            except (TypeError, ValueError) as error:
                raise Refusal(str(error)) from None
        number = next(number for number, (known, _) in enumerate(self.captured) if known is array)
        return Dynamic(self.captured[number][1], t.captured[number])

    def link(self, links: Iterable[Any]) -> None:
        self.links += [each for each in links if each not in self.links]

    def call(self, t: Tape, function: Any, /, *arguments: Value, **keywords: Value) -> Value:
        options = JitOptions(t.options.fastmath) if function.__globals__ is vars(library) else None
        return self.call_source(t, self.source(function), list(arguments), keywords, options=options)

    def call_inner(
        self, t: Tape, function: Aggregate, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        source, defaults, captured = closures.parts(function)
        unnamed = source.parameters[min(len(arguments), len(source.positional)) :]
        keywords = {name: defaults[name] for name in unnamed if name in defaults} | keywords
        return self.call_source(t, source, arguments, keywords, captured)

    def call_jitted(self, t: Tape, callee: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        source = self.source(callee.py_func, frozen=getattr(callee, "_frozen", None))
        own = getattr(callee, "_jit_options", JitOptions())
        options = JitOptions(own.fastmath or t.options.fastmath, own.debug or t.options.debug)
        self.link(own.link)
        result = None
        if declared := getattr(callee, "_declared", ()):
            results = {each.args: each.return_type for each in declared}
            bound = bind(t, source, arguments, keywords)
            rest = one_or_more(bound.pop(source.rest)) if source.rest else ()
            given = [each if _takes_none(declared) else present(t, each) for each in (*bound.values(), *rest)]
            overload = choose_signature(source.name, results, [each.ty for each in given])
            arguments = [cast(t, value, ty) for value, ty in zip(given, overload, strict=True)]
            keywords = {
                name: arguments.pop(len(source.positional))
                for name in source.parameters[len(source.positional) :]
            }
            result = results[overload]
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
        bound, options = bind(t, source, arguments, keywords) | (captured or {}), options or t.options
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
            note = Diagnostic("note", t.source.locate(t.place), f"'{source.name}' is called here")
            raise TypingError(
                [Diagnostic("error", first.location, first.message, (*first.notes, note))]
            ) from error.__cause__
        if instance.result is None:
            raise Unresolved(f"'{source.name}' recurses on every path, so what it returns has no type")
        refs = [ref for value in bound.values() for ref in t.flatten(value)]

        def play(b: build.Builder) -> Iterable[build.Value]:
            passed_on = [t.captured[number] for number in range(len(self.captured))]
            return b.call(instance.function(b, self.captured), *handles(refs + passed_on))

        made = t.produce(len([*instance.result.leaves()]) + (self.abi == "numba"), play)
        if self.abi == "numba":
            status, *made = made
            t.pass_on(status)
        lends_local = any(holds_local(value.ty) for value in bound.values())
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
            own = [(*leaf, Ref()) for leaf in as_parameter(value.ty).leaves(name)]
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
        self,
        instance: Instance,
        source: Source,
        options: JitOptions,
        is_kernel: bool = False,
        captured: defaultdict[int, Ref] | None = None,
    ) -> None:
        """Records the function again and again, until its variables and its result keep their types."""
        guesses = Guesses()
        self.origins.update((ref, "parameter") for _, _, ref in instance.parameters)
        known = len(self.instances)
        for _ in range(_MAX_PASSES):
            instance.tape = t = Tape(self, source, options)
            t.captured = t.captured if captured is None else captured
            body, instance.is_recursive = Statements(t, dict(instance.scope), guesses), False
            with Locating(t):
                body.body(source.body)
                is_settled, before = body.merger.finish(), instance.result
                instance.result = _result(t, body, instance, is_kernel)
                if is_settled and not (instance.is_recursive and instance.result != before):
                    if not body.unresolved:
                        return _finish(t, body, instance.result or types.none)
                    if self._awaits_caller(instance):
                        return _finish(t, body, instance.result) if instance.result else None
                    reason, t.place = body.unresolved
                    raise Refusal(str(reason))
            if instance.is_recursive and instance.result != before:
                self._forget(known)
        with Locating(t):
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

    def build(self, play: Callable[[build.Builder], None]) -> Module:
        b = build.Builder(self.entry.name)
        locate(b, self.entry)
        try:
            play(b)
            warn_of_widening(self.widening)
            return b.finish()
        except CompileError as error:
            raise TypingError(error.diagnostics) from None


class Locating:
    """Turns a refusal into an error at the tape's place."""

    def __init__(self, t: Tape) -> None:
        self.t = t

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, RecursionError):
            error = Refusal("this code nests too deeply; split it with variables or functions")
        if isinstance(error, Refusal):
            raise TypingError(
                [Diagnostic("error", self.t.source.locate(self.t.place), str(error))]
            ) from error


def locate(b: build.Builder, source: Source) -> None:
    b.set_location(source.file, source.place.line, source.place.column)


def receive(t: Tape, args: Sequence[Type]) -> tuple[list[Value], list[tuple[str, Type, Ref]]]:
    """Values of these types for an entry point, and the parameters that they are made of."""
    given = [assemble(as_parameter(ty), iter(Ref, None)) for ty in args]
    names = [*t.source.positional, *(f"{t.source.rest}_{at}" for at in range(len(given)))]
    pairs = (
        zip(each.ty.leaves(name), t.flatten(each), strict=True)
        for name, each in zip(names, given, strict=False)
    )
    return given, [(*leaf, ref) for own in pairs for leaf, ref in own]


def bind(t: Tape, source: Source, arguments: Sequence[Value], keywords: dict[str, Value]) -> dict[str, Value]:
    """A value for each parameter, in order."""
    if source.takes_keywords:
        raise Refusal(f"'{source.name}' takes **kwargs, which are not supported")
    if len(arguments) > len(source.positional) and not source.rest:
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
    rest = {source.rest: Aggregate(arguments[len(source.positional) :])} if source.rest else {}
    with t.into(t.block, Place(t.place.line, t.place.column)):
        return {name: bound.get(name) or lift(t, defaults[name]) for name in source.parameters} | rest


def _takes_none(declared: Iterable[types.Signature]) -> bool:
    return any(isinstance(ty, types.Optional) for signature in declared for ty in signature.args)


def _result(t: Tape, body: Statements, instance: Instance, is_kernel: bool) -> Type | None:
    result = instance.result
    for value, _, statement in body.returns:
        t.place = statement.place
        if is_kernel and value.ty != types.none:
            raise Refusal(f"a kernel cannot return a value, here {value.ty}; store it in an array")
        if holds_local(value.ty):
            raise Refusal("a local array ends with its function, and cannot be returned; pass one in")
        if instance.declared is None or isinstance(instance.declared, types.Array):
            earlier = [result] if result and result is not instance.declared else []
            result = unify_all("the result", [*earlier, value.ty])
    return result if result or body.unresolved else types.none


def _finish(t: Tape, body: Statements, result: Type) -> None:
    t.result = result
    for value, gap, statement in body.returns:
        with t.into(gap, statement.place):
            value = NONE if result == types.none else cast(t, value, result)
            if statement.is_last:
                t.set(_RESULT, result, value)
            else:
                t.return_(value)
    t.return_(t.get(_RESULT, result))


def _constants(value: Value) -> object:
    if isinstance(value, Aggregate):
        return tuple(map(_constants, value.items))
    return repr(value.value) if isinstance(value, Constant) and not isinstance(value.ty, Opaque) else None


def _with_constants(received: Value, given: Value) -> Value:
    if isinstance(received, Aggregate) and isinstance(given, Aggregate):
        return Aggregate.like(received.ty, map(_with_constants, received.items, given.items))
    return Constant(given.ty, given.value) if isinstance(given, Constant) else received
