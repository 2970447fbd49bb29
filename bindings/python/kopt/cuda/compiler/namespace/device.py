"""The device namespace: positions, arrays, barriers, warp ops, atomics, bits and halves."""

from __future__ import annotations

from kopt import types
from kopt.cuda import intrinsics as cuda
from kopt.cuda.compiler.errors import Refusal
from kopt.cuda.compiler.model.kinds import Memref, is_integral, is_signed
from kopt.cuda.compiler.model.registry import lowers, lowers_each
from kopt.cuda.compiler.model.rules import overloads, refuse, unify_all
from kopt.cuda.compiler.model.tape import Tape
from kopt.cuda.compiler.model.values import (
    NONE,
    Aggregate,
    Constant,
    Dynamic,
    Value,
    constant_integer,
    integer,
    one_or_more,
    opaque,
)
from kopt.cuda.compiler.operations import arrays, indexing, views
from kopt.cuda.compiler.operations.casts import cast, coerce, from_index, note_widening, select, truth
from kopt.cuda.compiler.operations.operators import binary, compare
from kopt.types import boolean, float16, int32, int64, uint32

# The op for each position, and the least and the most that the hardware allows along any axis.
_POSITIONS = {
    "threadIdx": ("thread_id", 0, 1023),
    "blockDim": ("block_dim", 1, 1024),
    "blockIdx": ("block_id", 0, 2**31 - 2),
    "gridDim": ("grid_dim", 1, 2**31 - 1),
    "clusterIdx": ("cluster_id", 0, 2**31 - 2),
    "clusterDim": ("cluster_dim", 1, 2**31 - 1),
    "clusterBlockIdx": ("cluster_block_id", 0, 2**31 - 2),
    "laneid": ("lane_id", 0, 31),
    "warpsize": ("warp_size", 32, 32),
}
_SHUFFLES = {"shfl_sync": "idx", "shfl_up_sync": "up", "shfl_down_sync": "down", "shfl_xor_sync": "xor"}
_VOTES = {"all_sync": "all", "any_sync": "any", "eq_sync": "uniform"}
_FP8 = {"e4m3": "f8E4M3FN", "e5m2": "f8E5M2"}
_WORDS = overloads("i4, i8, f4, f8")
_BITS = overloads("i1, i2, i4, i8, u1, u2, u4, u8")
_GRID_GROUP = cuda.Intrinsic("cg.this_grid()", "sync")


def position(t: Tape, name: str) -> Value | None:
    """The value of `threadIdx.x` or the like; `None` for any other name."""
    family, _, axis = name.partition(".")
    if family not in _POSITIONS or not (axis or family.islower()):
        return None
    op, low, high = _POSITIONS[family]
    return from_index(t, t.op(f"kernel.{op} {axis}"), int32, low, high)


@lowers_each(cuda, "grid gridsize")
def _grid(name: str, t: Tape, ndim: Value) -> Value:
    if (count := constant_integer(ndim, f"the argument of cuda.{name}")) not in (1, 2, 3):
        raise Refusal(f"a grid has 1, 2 or 3 dimensions, not {count}")
    op, low = ("global_id", 0) if name == "grid" else ("grid_size", 1)
    values = [from_index(t, t.op(f"kernel.{op} {axis}"), int64, low, 1 << 41) for axis in "xyz"[:count]]
    return values[0] if count == 1 else Aggregate(values)


@lowers(cuda.shared.array)
def _shared_array(t: Tape, shape: Value, dtype: Value, alignment: Value = NONE) -> Value:
    sizes, element = _sizes(shape), arrays.as_dtype(dtype)
    if sizes != (0,):
        array = t.value(
            Memref(element, "C", sizes, None), f"kernel.shared_array {_aligned(alignment, element)}"
        )
        t.program.origins[array.ref] = "shared"
        return array
    ty, op = Memref(element, "C", (None,), None), f"kernel.dynamic_shared {_aligned(alignment, element)}"
    array = t.value(Memref(ty.element.word, "C", (None,), None), op)
    t.program.origins[array.ref] = "dynamic shared"
    return views.retyped(t, array, dtype) if ty.inner else array


@lowers(cuda.local.array)
def _local_array(t: Tape, shape: Value, dtype: Value, alignment: Value = NONE) -> Value:
    ty = Memref(arrays.as_dtype(dtype), "C", _sizes(shape), None, local=True)
    array = t.value(ty, f"kernel.local_array {_aligned(alignment, ty.dtype)}")
    t.program.origins[array.ref] = "local"
    return array


@lowers(cuda.const.array_like)
def _const_array(t: Tape, ndarray: Value) -> Value:
    # Naming one of the host's arrays has already put it in constant memory.
    if not isinstance(ndarray.ty, Memref) or ndarray.ty.mutable:
        raise Refusal("cuda.const.array_like takes a NumPy array that is a global or a closure's variable")
    return ndarray


@lowers_each(cuda, "carray farray")
def array_at(name: str, t: Tape, ptr: Value, shape: Value, dtype: Value = NONE) -> Value:
    (pointer,), sizes = (
        ptr.items if isinstance(ptr, Aggregate) and ptr.kind == "ctypes" else [ptr],
        one_or_more(shape),
    )
    if not (isinstance(pointer.ty, types.CPointer) and all(is_integral(size.ty) for size in sizes)):
        raise refuse(f"'{name}'", ptr, shape)
    element = pointer.ty.dtype if dtype.ty == types.none else arrays.as_dtype(dtype)
    if element == types.void or pointer.ty.dtype not in (element, types.void):
        raise Refusal(f"'{name}' takes the dtype that its pointer has, or any for a voidptr")
    return views.at_pointer(t, pointer, element, name[0].upper(), [cast(t, size, int64) for size in sizes])


def _sizes(shape: Value) -> tuple[int, ...]:
    sizes = tuple(
        constant_integer(size, "the size of a shared or a local array") for size in one_or_more(shape)
    )
    if any(size < 0 for size in sizes):
        raise Refusal(f"an array's sizes cannot be negative, as in {sizes}")
    return sizes


def _aligned(alignment: Value, dtype: types.Type) -> str:
    """An aligned record needs more than its words do."""
    if alignment.ty == types.none:
        return f"alignment={types.alignment(dtype)}" if isinstance(dtype, types.Record) else ""
    return f"alignment={constant_integer(alignment, 'an alignment')}"


@lowers_each(cuda, "syncthreads threadfence threadfence_block threadfence_system")
def _order(name: str, t: Tape) -> Value:
    t.apply(
        "kernel.barrier" if name == "syncthreads" else f"kernel.fence {name.partition('_')[2] or 'device'}"
    )
    return NONE


@lowers_each(cuda, "syncthreads_count syncthreads_and syncthreads_or")
def _counting_barrier(name: str, t: Tape, predicate: Value) -> Value:
    holds = truth(t, cast(t, predicate, int32) if isinstance(predicate.ty, types.Float) else predicate)
    if name == "syncthreads_count":
        return t.value(int32, "kernel.barrier_count", holds, bounds=(0, 1024))
    return cast(
        t,
        t.value(boolean, "kernel.barrier_all" if name.endswith("and") else "kernel.barrier_any", holds),
        int32,
    )


@lowers(cuda.synccluster)
def _synccluster(t: Tape) -> Value:
    t.apply("kernel.cluster_barrier")
    return NONE


@lowers_each(cuda.block_reduce, "add min max")
def _block_reduce(name: str, t: Tape, value: Value) -> Value:
    (value,) = coerce(t, f"cuda.block_reduce.{name}", overloads("i4, i8, u4, u8, f4, f8"), [value])
    kind = {"min": "nanmin", "max": "nanmax"}.get(name, name)
    return t.value(value.ty, f"kernel.block_reduce {_signed_kind(kind, value.ty)}", value)


def _signed_kind(kind: str, ty: types.Type) -> str:
    """For integers, the dialect's `min` and `max` say whether they are signed."""
    if is_integral(ty) and kind[-3:] in ("max", "min"):
        return ("s" if is_signed(ty) else "u") + kind[-3:]
    return kind


@lowers(cuda.syncwarp)
def _syncwarp(t: Tape, mask: Value | None = None) -> Value:
    t.apply("kernel.sync_warp", cast(t, mask or integer(-1), int32))
    return NONE


@lowers(cuda.nanosleep)
def _nanosleep(t: Tape, ns: Value) -> Value:
    t.apply("kernel.nanosleep", cast(t, ns, uint32))
    return NONE


@lowers(cuda.cg.this_grid)
def _this_grid(t: Tape) -> Value:
    return opaque(_GRID_GROUP)


@lowers(_GRID_GROUP.sync)
def _grid_sync(t: Tape) -> Value:
    t.apply("kernel.grid_sync")
    return NONE


@lowers(cuda.shfl_sync)
def _shuffle_from(t: Tape, mask: Value, value: Value, src_lane: Value) -> Value:
    return _shuffle("shfl_sync", t, mask, value, src_lane)


@lowers_each(cuda, "shfl_up_sync shfl_down_sync")
def _shuffle_by(name: str, t: Tape, mask: Value, value: Value, delta: Value) -> Value:
    return _shuffle(name, t, mask, value, delta)


@lowers(cuda.shfl_xor_sync)
def _shuffle_across(t: Tape, mask: Value, value: Value, lane_mask: Value) -> Value:
    return _shuffle("shfl_xor_sync", t, mask, value, lane_mask)


def _shuffle(name: str, t: Tape, mask: Value, value: Value, offset: Value) -> Value:
    if not isinstance(value.ty, types.Scalar | types.Vector):
        raise refuse(f"cuda.{name}", mask, value, offset)
    return t.value(
        value.ty, f"kernel.shuffle {_SHUFFLES[name]}", cast(t, mask, int32), value, cast(t, offset, int32)
    )


@lowers(cuda.shfl_sync_intrinsic)
def _raw_shuffle(t: Tape, mask: Value, mode: Value, value: Value, offset: Value, clamp: Value) -> Value:
    """The value, and whether its lane was in range. `clamp` packs the segment's width as PTX does."""
    if (number := constant_integer(mode, "a shuffle's mode")) not in range(4):
        raise Refusal(f"a shuffle's mode is 0 (idx), 1 (up), 2 (down) or 3 (xor), not {number}")
    name, packed = list(_SHUFFLES)[number], constant_integer(clamp, "a shuffle's clamp")
    segment, lane = integer(packed >> 8 & 31), position(t, "laneid") or NONE
    first, step = binary(t, "&", lane, segment), binary(t, "&", cast(t, offset, int32), integer(31))
    edge = binary(t, "|", first, integer(packed & 31 & ~segment.low))
    if name == "shfl_sync":
        source = binary(t, "|", first, binary(t, "&", step, integer(~segment.low)))
    else:
        source = binary(t, " -+^"[number], lane, step)
    is_inside = compare(t, ">=" if name == "shfl_up_sync" else "<=", source, edge)
    source = select(t, is_inside, source, cast(t, lane, int64))
    return Aggregate([_shuffle("shfl_sync", t, mask, value, source), is_inside])


@lowers_each(cuda, " ".join(_VOTES))
def _vote(name: str, t: Tape, mask: Value, predicate: Value) -> Value:
    return t.value(boolean, f"kernel.vote {_VOTES[name]}", cast(t, mask, int32), truth(t, predicate))


@lowers(cuda.ballot_sync)
def _ballot(t: Tape, mask: Value, predicate: Value) -> Value:
    return t.value(int32, "kernel.ballot", cast(t, mask, int32), truth(t, predicate))


@lowers(cuda.vote_sync_intrinsic)
def _raw_vote(t: Tape, mask: Value, mode: Value, predicate: Value) -> Value:
    """The ballot and the verdict, of which the mode says which has a meaning."""
    if (number := constant_integer(mode, "a vote's mode")) not in range(4):
        raise Refusal(f"a vote's mode is 0 (all), 1 (any), 2 (eq) or 3 (ballot), not {number}")
    if number == 3:
        return Aggregate([_ballot(t, mask, predicate), Constant(boolean, False)])
    return Aggregate([Constant(int32, 0), _vote(list(_VOTES)[number], t, mask, predicate)])


@lowers_each(cuda, "match_any_sync match_all_sync")
def _match(name: str, t: Tape, mask: Value, value: Value) -> Value:
    if isinstance(value.ty, types.Integer):
        value = cast(t, value, int64 if value.ty.bitwidth == 64 else int32)
    operands = cast(t, mask, int32), *coerce(t, f"cuda.{name}", _WORDS, [value])
    if name == "match_any_sync":
        return t.value(int32, "kernel.match_any", *operands)
    members, same = t.apply("kernel.match_all", *operands, count=2)
    return Aggregate([Dynamic(int32, members), Dynamic(boolean, same)])


@lowers_each(cuda, "activemask lanemask_lt")
def _lanes(name: str, t: Tape) -> Value:
    return t.value(uint32, "kernel.active_mask" if name == "activemask" else "kernel.lane_mask lt")


@lowers_each(cuda.atomic, "add sub and_ or_ xor exch inc dec max min nanmax nanmin")
def _atomic(name: str, t: Tape, ary: Value, idx: Value, val: Value) -> Value:
    dtype = _atomic_type(name, ary)
    kind, cell = _signed_kind(name.rstrip("_"), dtype), indexing.cell(t, ary, one_or_more(idx))
    return t.value(dtype, f"kernel.atomic {kind}", cast(t, val, dtype), ary, *cell)


@lowers(cuda.atomic.cas)
def _cas(t: Tape, ary: Value, idx: Value, old: Value, val: Value) -> Value:
    dtype, cell = _atomic_type("cas", ary), indexing.cell(t, ary, one_or_more(idx))
    return t.value(dtype, "kernel.atomic_cas", cast(t, old, dtype), cast(t, val, dtype), ary, *cell)


@lowers(cuda.atomic.compare_and_swap)
def _compare_and_swap(t: Tape, ary: Value, old: Value, val: Value) -> Value:
    return _cas(t, ary, integer(0), old, val)


def _atomic_type(name: str, array: Value) -> types.Type:
    ty = arrays.type_of(array, f"cuda.atomic.{name}")
    arrays.require_mutable(array)
    if ty.inner and ty.dtype.spelling:
        raise Refusal(f"cuda.atomic.{name} cannot take a field of a packed record; give the dtype align=True")
    allowed = ["uint32", "uint64"] + ["int32", "int64"] * (name not in ("inc", "dec"))
    if name not in ("inc", "dec", "and_", "or_", "xor"):
        allowed += ["float16", "bfloat16"] * (name in ("add", "sub")) + ["float32", "float64"]
    if ty.dtype.name not in allowed:
        raise Refusal(f"cuda.atomic.{name} takes an array of {', '.join(allowed)}, not of {ty.dtype}")
    return ty.dtype


@lowers_each(cuda, "popc clz")
def _count_bits(name: str, t: Tape, x: Value) -> Value:
    (x,) = coerce(t, f"cuda.{name}", _BITS, [x])
    return t.value(x.ty, "math.ctpop" if name == "popc" else "math.ctlz", x, bounds=(0, 64))


@lowers(cuda.brev)
def _brev(t: Tape, x: Value) -> Value:
    (x,) = coerce(t, "cuda.brev", overloads("u4, u8"), [x])
    return t.value(x.ty, "kernel.brev", x)


@lowers(cuda.ffs)
def _ffs(t: Tape, x: Value) -> Value:
    (x,) = coerce(t, "cuda.ffs", _BITS, [x])
    return cast(t, t.value(x.ty, "kernel.ffs", x, bounds=(0, 64)), uint32)


@lowers(cuda.selp)
def _selp(t: Tape, test: Value, a: Value, b: Value) -> Value:
    ty = unify_all("the result of cuda.selp", [a.ty, b.ty])
    if not isinstance(ty, types.Scalar):
        raise refuse("cuda.selp", test, a, b)
    return select(t, truth(t, test), cast(t, a, ty), cast(t, b, ty))


@lowers(cuda.fma)
def _fma(t: Tape, a: Value, b: Value, c: Value) -> Value:
    operands = coerce(t, "cuda.fma", overloads("f4 f4 f4, f8 f8 f8"), [a, b, c])
    note_widening(t, operands[0].ty, a, b, c)
    return t.value(operands[0].ty, "math.fma", *operands)


@lowers(cuda.cbrt)
def _cbrt(t: Tape, x: Value) -> Value:
    (x,) = coerce(t, "cuda.cbrt", overloads("f4, f8"), [x])
    return t.real(x.ty, "math.cbrt", x)


@lowers_each(cuda.fp16, " ".join(name for name in vars(cuda.fp16) if name.startswith("h")))
def _half(name: str, t: Tape, *operands: Value) -> Value:
    return half(float16, name, t, *operands)


def half(ty: types.Type, name: str, t: Tape, *operands: Value) -> Value:
    is_comparison = name in ("heq", "hne", "hlt", "hle", "hgt", "hge")
    is_binary = is_comparison or name in ("hadd", "hsub", "hmul", "hdiv", "hmax", "hmin")
    halves = coerce(t, f"'{name}'", [(ty,) * (3 if name == "hfma" else 1 + is_binary)], operands)
    if is_comparison:
        return t.value(boolean, f"kernel.hcmp {name[1:]}", *halves)
    return t.value(ty, f"kernel.{name}", *halves)


@lowers_each(cuda.fp8, "to_e4m3 to_e5m2")
def _to_fp8(name: str, t: Tape, x: Value) -> Value:
    (x,) = coerce(t, f"cuda.fp8.{name}", overloads("f4, f8"), [x])
    return t.value(types.uint8, f"arith.truncf {_FP8[name[-4:]]}", x)


@lowers_each(cuda.fp8, "from_e4m3 from_e5m2")
def _from_fp8(name: str, t: Tape, bits: Value) -> Value:
    if not isinstance(bits.ty, types.Integer):
        raise refuse(f"cuda.fp8.{name}", bits)
    return t.value(types.float32, f"arith.extf {_FP8[name[-4:]]}", cast(t, bits, types.uint8))
