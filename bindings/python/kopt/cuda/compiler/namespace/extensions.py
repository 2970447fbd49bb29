"""Calls of users' overloads and intrinsics."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from functools import partial
from types import FunctionType
from typing import Any

from kopt import Diagnostic, build, types
from kopt.cuda.compiler.errors import Refusal, TypingError
from kopt.cuda.compiler.model.extensions import (
    Overload,
    UserIntrinsic,
    is_owned,
    members_named,
    overloads_of,
    spellings,
)
from kopt.cuda.compiler.model.functions import jitted_function, parse_signature
from kopt.cuda.compiler.model.kinds import as_public, mlir
from kopt.cuda.compiler.model.rules import refuse
from kopt.cuda.compiler.model.tape import Tape, handles
from kopt.cuda.compiler.model.values import Aggregate, Value, assemble, opaque
from kopt.cuda.compiler.operations.casts import cast, coerce

_LLVMLITE = "rests on llvmlite, which kopt does not use; write it with kopt.cuda.extending.intrinsic"


class Declined(Refusal):
    """No overload is for these arguments, and none has said why."""


def call(t: Tape, host: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value | None:
    """`None` if no user has given `host` a meaning."""
    if isinstance(host, UserIntrinsic):
        return _intrinsic(t, host.function, arguments, keywords)
    if type(host).__name__ == "_Intrinsic":
        raise Refusal(f"{types.Opaque(host)} {_LLVMLITE}")
    overloads = overloads_of(host)
    return _overloaded(str(types.Opaque(host)), overloads, t, *arguments, **keywords) if overloads else None


def attribute(t: Tape, owner: Value, name: str) -> Value | None:
    if not (overloads := [each for each in members_named(name) if is_owned(each, owner)]):
        return None
    lowering = partial(_overloaded, f"'{name}'", overloads)
    return Aggregate([opaque(lowering), owner], "method") if overloads[0].is_method else lowering(t, owner)


def _overloaded(
    what: str, overloads: Sequence[Overload], t: Tape, /, *arguments: Value, **keywords: Value
) -> Value:
    reason = ""
    for overload in overloads:
        for spell in spellings(overload):
            try:
                given, named = [*map(spell, arguments)], {name: spell(it) for name, it in keywords.items()}
                if (key := (overload.choose, *given, *named.items())) not in t.program.choices:
                    t.program.choices[key] = overload.choose(*given, **named)
                chosen = t.program.choices[key]
            except Exception as error:
                reason = f"; its overload raised {error!r}"
                continue
            signature, chosen = chosen if isinstance(chosen, tuple) else (None, chosen)
            if chosen is None:
                continue
            if not isinstance(function := jitted_function(chosen) or chosen, FunctionType):
                raise Refusal(f"an overload of {what} gives a function or None, not {chosen!r}")
            result = t.program.call(t, function, *arguments, **keywords)
            return (
                cast(t, result, parse_signature(signature).return_type or result.ty) if signature else result
            )
    raise (Refusal if reason else Declined)(f"{refuse(what, *arguments, *keywords.values())}{reason}")


def _intrinsic(t: Tape, function: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    what, parameters = f"'{function.__name__}'", inspect.signature(function)
    if "ctx" in (first := next(iter(parameters.parameters), "")) or "context" in first:
        raise Refusal(f"{what} takes a typing context, and so {_LLVMLITE}")
    try:
        arguments = [*parameters.bind(*arguments, **keywords).args]
        described = function(*[as_public(each.ty) for each in arguments])
        signature, generate = (parse_signature(described[0]), described[1]) if described else (None, None)
    except Exception as error:
        raise Refusal(f"{refuse(what, *arguments)}: {error!r}") from None
    if not (signature and generate):
        raise refuse(what, *arguments)
    refs = [ref for each in coerce(t, what, [signature.args], arguments) for ref in t.flatten(each)]
    result = signature.return_type or types.none
    expected, location = [mlir(ty) for _, ty in result.leaves()], t.source.locate(t.place)

    def play(b: build.Builder) -> Iterable[build.Value]:
        made = generate(b, *handles(refs))
        values = [] if made is None else [*made] if isinstance(made, tuple | list) else [made]
        if (
            found := [b.type_of(each) if isinstance(each, build.Value) else each for each in values]
        ) != expected:
            message = f"{what} builds {found}, but its signature says {expected}"
            raise TypingError([Diagnostic("error", location, message)])
        return values

    return assemble(result, iter(t.produce(len(expected), play)))
