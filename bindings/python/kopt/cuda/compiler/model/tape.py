"""Calls to the builder, recorded to be played later.

Types are inferred while code is generated. A tape can be dropped when a guess at a type turns out wrong, and
can take a conversion at the end of an arm once the other arm has been seen; the builder can do neither.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from kopt import build, types
from kopt.cuda.compiler.model.functions import JitOptions
from kopt.cuda.compiler.model.kinds import mlir
from kopt.cuda.compiler.model.values import TRUE, Aggregate, Constant, Dynamic, Ref, Value, assemble
from kopt.cuda.compiler.reader.source import Source
from kopt.cuda.compiler.reader.tree import Place
from kopt.types import Type

# Ops that are harmless and all but free, so that they may run when their result is not needed.
_CHEAP = ("arith.", "memref.dim", "kernel.thread_id", "kernel.block_", "kernel.grid_dim", "kernel.lane_id")
# Of those, the ones that are slow, or that are safe only within the bounds that a condition gives.
_GUARDED = ("arith.div", "arith.rem", "arith.floordiv", "arith.sh")


class Step(NamedTuple):
    play: Callable[[build.Builder], object]
    place: Place
    cheap: bool


Origin: TypeAlias = Literal["local", "heap", "shared", "dynamic shared", "parameter", "constant"]
Block: TypeAlias = list["Step | Block"]


class Program(Protocol):
    """What the code of a function can ask of the module that it is in."""

    #: That of the export, if it is one. Under Numba's, each function returns a status before its result.
    abi: str | None
    #: By file and line, the first literal there that widens float32 arithmetic.
    widening: dict[tuple[str, int], str]
    #: Where arrays come from, for those that are no views and have not passed through a variable.
    origins: dict[Ref, Origin]
    #: What each overload has given for each combination of types, so that a recursive call is seen to be one.
    choices: dict[object, Any]

    def source(
        self,
        function: FunctionType,
        frozen: dict[str, Any] | None = None,
        code: CodeType | None = None,
        parent: Source | None = None,
    ) -> Source: ...

    def link(self, links: Iterable[Any]) -> None: ...

    def capture(self, t: Tape, array: object) -> Value:
        """A device array of the host's, which each launch passes."""

    def call(self, t: Tape, function: Any, /, *arguments: Value, **keywords: Value) -> Value:
        """Calls a plain Python function as a device function."""

    def call_jitted(self, t: Tape, callee: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        """Calls one of `cuda.jit`'s functions, or another compiler's that has a `py_func`."""

    def call_inner(
        self, t: Tape, function: Aggregate, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value: ...


class Tape:
    """The code of one function. New steps go to the end of `block`, and come from `place`."""

    def __init__(self, program: Program, source: Source, options: JitOptions) -> None:
        self.program, self.source, self.options = program, source, options
        self.block: Block = []
        self.place = source.place
        self.result: Type = types.none
        #: The parameters for the program's captured arrays, by their numbers.
        self.captured: defaultdict[int, Ref] = defaultdict(Ref)
        self._variables: dict[tuple[object, Type], list[build.Variable]] = {}

    def play(self, b: build.Builder, block: Block) -> None:
        place = None
        for step in steps(block):
            # A cheap step has no steps within it, which would have moved the location.
            if step.place is not place:
                b.set_location(self.source.file, step.place.line, step.place.column)
            place = step.place if step.cheap else None
            step.play(b)

    def record(self, play: Callable[[build.Builder], object], cheap: bool = False) -> None:
        self.block.append(Step(play, self.place, cheap))

    def produce(
        self, count: int, play: Callable[[build.Builder], Iterable[build.Value]], cheap: bool = False
    ) -> list[Ref]:
        """Records a step that gives `count` values."""
        refs = [Ref() for _ in range(count)]

        def fill(b: build.Builder) -> None:
            for ref, handle in zip(refs, play(b), strict=True):
                ref.handle = handle

        self.record(fill, cheap)
        return refs

    def gap(self) -> Block:
        """A place for steps that are not known yet."""
        block: Block = []
        self.block.append(block)
        return block

    @contextmanager
    def into(self, block: Block, place: Place | None = None) -> Iterator[Block]:
        outer, self.block, self.place = (self.block, self.place), block, place or self.place
        try:
            yield block
        finally:
            self.block = outer[0]
        # A refusal leaves the place at fault.
        self.place = outer[1]

    def apply(self, op: str, *operands: Value | Ref, count: int = 0, result: str | None = None) -> list[Ref]:
        refs = [self.ref(operand) for operand in operands]
        return self.produce(count, lambda b: b.apply(op, *handles(refs), result=result), _is_cheap(op))

    def op(self, op: str, *operands: Value | Ref, result: str | None = None) -> Ref:
        refs, made = [self.ref(operand) for operand in operands], Ref()

        def play(b: build.Builder) -> None:
            made.handle = b.op(op, *[ref.handle for ref in refs], result=result)

        self.block.append(Step(play, self.place, _is_cheap(op)))
        return made

    def value(
        self, ty: Type, op: str, *operands: Value | Ref, bounds: tuple[int, int] | None = None
    ) -> Dynamic:
        """The result of an op, which has type `ty`."""
        return Dynamic(ty, self.op(op, *operands, result=mlir(ty)), bounds)

    def real(self, ty: Type, op: str, *operands: Value) -> Dynamic:
        """The same for an op that fast math applies to."""
        return self.value(ty, f"{op} fastmath=fast" if self.options.fastmath else op, *operands)

    def ref(self, value: Value | Ref) -> Ref:
        if isinstance(value, Ref):
            return value
        if isinstance(value, Constant):
            number, ty = value.value, value.ty
            if isinstance(ty, types.Integer) and number >> ty.bitwidth - 1 == 1:
                number -= 1 << ty.bitwidth
            return self.constant(number, mlir(ty))
        assert isinstance(value, Dynamic)
        if value.narrowed:
            self.remark(value.narrowed[1])
        return value.ref

    def constant(self, number: Any, ty: str) -> Ref:
        made = Ref()
        self.record(lambda b: setattr(made, "handle", b.constant(number, ty)), cheap=True)
        return made

    def flatten(self, value: Value) -> list[Ref]:
        """The leaves of `value`."""
        if isinstance(value, Aggregate):
            return [ref for item in value.items for ref in self.flatten(item)]
        return [self.ref(value) for _ in value.ty.leaves()]

    def set(self, key: object, ty: Type, value: Value) -> None:
        """Assigns to the variable of this key and type. A key that is a string is its name."""
        refs = self.flatten(value)
        self.record(lambda b: list(map(b.set, self._variable(b, key, ty), handles(refs))))

    def get(self, key: object, ty: Type) -> Value:
        refs = self.produce(len(list(ty.leaves())), lambda b: map(b.get, self._variable(b, key, ty)))
        return assemble(ty, iter(refs))

    def _variable(self, b: build.Builder, key: object, ty: Type) -> list[build.Variable]:
        if (key, ty) not in self._variables:
            parts = ty.leaves(key if isinstance(key, str) else "")
            self._variables[key, ty] = [b.variable(name, mlir(part)) for name, part in parts]
        return self._variables[key, ty]

    def unset(self, ty: Type) -> Value:
        """A value that will not be used."""
        return self.get(object(), ty)

    def if_(self, condition: Value, then: Block, otherwise: Block) -> None:
        test = self.ref(condition)

        def play(b: build.Builder) -> None:
            with b.if_(test.handle):
                self.play(b, then)
                if next(steps(otherwise), None):
                    b.else_()
                    self.play(b, otherwise)

        self.record(play)

    def for_(self, start: Value, stop: Value, step: Value, body: Block) -> Ref:
        """A loop over a range, and its counter."""
        bounds, counter = [self.ref(start), self.ref(stop), self.ref(step)], Ref()

        def play(b: build.Builder) -> None:
            with b.for_(*handles(bounds)) as counter.handle:
                self.play(b, body)

        self.record(play)
        return counter

    def while_(self, test: Block, condition: Ref, body: Block) -> None:
        def play(b: build.Builder) -> None:
            with b.while_():
                self.play(b, test)
                b.do(condition.handle)
                self.play(b, body)

        def play_in_body(b: build.Builder) -> None:
            """A condition cannot return a status."""
            with b.while_():
                b.do(b.constant(True, "i1"))
                self.play(b, test)
                with b.if_(condition.handle):
                    b.else_()
                    b.break_()
                self.play(b, body)

        self.record(play_in_body if self.program.abi == "numba" else play)

    def results(self) -> list[str]:
        return ["i32"] * (self.program.abi == "numba") + [mlir(ty) for _, ty in self.result.leaves()]

    def return_(self, value: Value) -> None:
        refs = [self.constant(0, "i32") for _ in range(self.program.abi == "numba")] + self.flatten(value)
        self.record(lambda b: b.return_(*handles(refs)))

    def fail(self, status: Ref) -> None:
        """Returns a status, and no result to speak of."""
        self.record(
            lambda b: b.return_(status.handle, *[b.get(b.variable("", ty)) for ty in self.results()[1:]])
        )

    def assert_(self, condition: Value, message: str, *indices: Ref) -> None:
        """An export's caller reads no fault, so there a failure is a status, or under C's ABI a trap."""
        if condition is TRUE:
            return
        if not self.program.abi:
            test = self.ref(condition)
            return self.record(lambda b: b.assert_(test.handle, message, *handles(indices)))
        with self.into([]) as failure:
            if self.program.abi == "numba":
                self.fail(self.constant(1, "i32"))
            else:
                self.record(lambda b: b.asm("trap;", "", [], []))
        self.if_(condition, [], failure)

    def pass_on(self, status: Ref) -> None:
        """Returns a callee's status, unless that is 0."""
        with self.into([]) as failure:
            self.fail(status)
        self.if_(self.value(types.boolean, "arith.cmpi ne", status, self.constant(0, "i32")), failure, [])

    def call_import(self, name: str, result: Type, *arguments: Value) -> Value:
        """Calls a function with the C ABI."""
        parameters = [mlir(ty) for argument in arguments for _, ty in argument.ty.leaves()]
        results = [mlir(ty) for _, ty in result.leaves()]
        refs = [ref for argument in arguments for ref in self.flatten(argument)]
        made = self.produce(
            len(results), lambda b: b.call(b.import_(name, parameters, results), *handles(refs))
        )
        return assemble(result, iter(made))

    def remark(self, literal: Place | None) -> None:
        """Notes a literal that widens float32 arithmetic, if the tape is played."""
        if literal:
            key, widening = (self.source.file, literal.line), self.program.widening
            self.record(lambda _: widening.setdefault(key, literal.text), cheap=True)


def _is_cheap(op: str) -> bool:
    return op.startswith(_CHEAP) and not op.startswith(_GUARDED)


def handles(refs: Sequence[Ref]) -> list[build.Value]:
    return [ref.handle for ref in refs]


def is_cheap(block: Block) -> bool:
    return all(step.cheap for step in steps(block))


def steps(block: Block) -> Iterator[Step]:
    for step in block:
        if isinstance(step, list):
            yield from steps(step)
        else:
            yield step
