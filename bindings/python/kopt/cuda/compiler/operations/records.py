"""The fields of a record, and of an array of records.

A number in a record is loaded from the record's own words, so that the checker and the optimiser see an
ordinary access to the array.
"""

from __future__ import annotations

from kopt import types
from kopt.cuda.compiler.errors import NotConstant, Refusal
from kopt.cuda.compiler.model.kinds import Memref, Reference, is_integral
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import Aggregate, Constant, Value
from kopt.cuda.compiler.operations import cells, views
from kopt.cuda.compiler.operations.casts import unwrap
from kopt.types import Field, Type


def fields_of(ty: Type) -> dict[str, Field]:
    record = ty.record if isinstance(ty, Reference) else ty.dtype if isinstance(ty, Memref) else None
    return record.fields if isinstance(record, types.Record) else {}


def field_named(ty: Type, key: Value) -> Field:
    """The field that a name or a position picks."""
    fields = fields_of(ty)
    if not isinstance(key, Constant):
        raise NotConstant("a record's field must be known at compile time")
    if is_integral(key.ty) and -len(fields) <= key.low < len(fields):
        return [*fields.values()][key.low]
    if not isinstance(key.value, str) or key.value not in fields:
        raise Refusal(f"this record has no field {key.value!r}, but {', '.join(fields)}")
    return fields[key.value]


def field_view(t: Tape, owner: Value, field: Field) -> Value:
    return views.member(t, _array(owner), *field)


def load(t: Tape, record: Value, field: Field) -> Value:
    if isinstance(field.type, types.Record):
        return cells.load(t, field_view(t, record, field), [])
    return cells.load_words(t, _array(record), [], field.offset, field.type)


def store(t: Tape, record: Value, field: Field, value: Value) -> None:
    if isinstance(field.type, types.Record):
        return cells.store(t, field_view(t, record, field), [], value)
    cells.store_words(t, _array(record), [], field.offset, field.type, unwrap(t, value))


def _array(owner: Value) -> Value:
    return owner.items[0] if isinstance(owner, Aggregate) else owner
