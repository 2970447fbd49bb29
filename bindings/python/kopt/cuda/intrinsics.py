"""The device namespace: the names in `cuda` that mean something only inside a kernel."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kopt import types

_BY_NAME: dict[str, Intrinsic] = {}


class Intrinsic:
    """A function, a value or a group of them, which the compiler knows by `name`."""

    def __init__(self, name: str, members: str = "") -> None:
        self.name = name
        _BY_NAME[name] = self
        for member in members.split():
            setattr(self, member, Intrinsic(f"{name}.{member}"))

    def __repr__(self) -> str:
        return f"cuda.{self.name}"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise RuntimeError(f"{self} can be called only from a kernel or a device function")

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)

    if TYPE_CHECKING:

        def __getattr__(self, member: str) -> Any: ...


def _named(name: str) -> Intrinsic:
    return _BY_NAME.get(name) or Intrinsic(name)


threadIdx = Intrinsic("threadIdx", "x y z")
blockIdx = Intrinsic("blockIdx", "x y z")
blockDim = Intrinsic("blockDim", "x y z")
gridDim = Intrinsic("gridDim", "x y z")
clusterIdx = Intrinsic("clusterIdx", "x y z")
clusterDim = Intrinsic("clusterDim", "x y z")
clusterBlockIdx = Intrinsic("clusterBlockIdx", "x y z")
grid = Intrinsic("grid")
gridsize = Intrinsic("gridsize")
laneid = Intrinsic("laneid")
warpsize = Intrinsic("warpsize")

shared = Intrinsic("shared", "array")
local = Intrinsic("local", "array")
const = Intrinsic("const", "array_like")

syncthreads = Intrinsic("syncthreads")
syncthreads_count = Intrinsic("syncthreads_count")
syncthreads_and = Intrinsic("syncthreads_and")
syncthreads_or = Intrinsic("syncthreads_or")
syncwarp = Intrinsic("syncwarp")
synccluster = Intrinsic("synccluster")
threadfence = Intrinsic("threadfence")
threadfence_block = Intrinsic("threadfence_block")
threadfence_system = Intrinsic("threadfence_system")
nanosleep = Intrinsic("nanosleep")
cg = Intrinsic("cg", "this_grid")

shfl_sync = Intrinsic("shfl_sync")
shfl_up_sync = Intrinsic("shfl_up_sync")
shfl_down_sync = Intrinsic("shfl_down_sync")
shfl_xor_sync = Intrinsic("shfl_xor_sync")
shfl_sync_intrinsic = Intrinsic("shfl_sync_intrinsic")
all_sync = Intrinsic("all_sync")
any_sync = Intrinsic("any_sync")
eq_sync = Intrinsic("eq_sync")
ballot_sync = Intrinsic("ballot_sync")
vote_sync_intrinsic = Intrinsic("vote_sync_intrinsic")
match_any_sync = Intrinsic("match_any_sync")
match_all_sync = Intrinsic("match_all_sync")
activemask = Intrinsic("activemask")
lanemask_lt = Intrinsic("lanemask_lt")

block_reduce = Intrinsic("block_reduce", "add min max")
matrix = Intrinsic("matrix", "load_a load_b load_c fill multiply store")
pipeline = Intrinsic("pipeline", "memcpy_async commit wait_prior")

ldca = Intrinsic("ldca")
ldcg = Intrinsic("ldcg")
ldcs = Intrinsic("ldcs")
ldlu = Intrinsic("ldlu")
ldcv = Intrinsic("ldcv")
stwb = Intrinsic("stwb")
stcg = Intrinsic("stcg")
stcs = Intrinsic("stcs")
stwt = Intrinsic("stwt")

literal_unroll = Intrinsic("literal_unroll")
carray = Intrinsic("carray")
farray = Intrinsic("farray")

popc = Intrinsic("popc")
brev = Intrinsic("brev")
clz = Intrinsic("clz")
ffs = Intrinsic("ffs")
selp = Intrinsic("selp")
fma = Intrinsic("fma")
cbrt = Intrinsic("cbrt")

atomic = Intrinsic("atomic", "add sub and_ or_ xor exch inc dec max min nanmax nanmin cas compare_and_swap")
fp8 = Intrinsic("fp8", "to_e4m3 to_e5m2 from_e4m3 from_e5m2")
fp16 = Intrinsic(
    "fp16",
    "hadd hsub hmul hdiv hmax hmin hfma hneg habs hsin hcos hlog hlog2 hlog10 hexp hexp2 hexp10 "
    "hfloor hceil hrint htrunc hsqrt hrsqrt hrcp heq hne hlt hle hgt hge",
)

_LANES = {
    types.int8: "char",
    types.int16: "short",
    types.int32: "int",
    types.int64: "long longlong",
    types.uint8: "uchar",
    types.uint16: "ushort",
    types.uint32: "uint",
    types.uint64: "ulong ulonglong",
    types.float32: "float",
    types.float64: "double",
}
_VECTORS = {
    f"{stem}{count}": types.Vector(lane, count)
    for lane, aliases in _LANES.items()
    for stem in (f"{lane}x", *aliases.split())
    for count in (1, 2, 3, 4)
}
globals().update(_VECTORS)

__all__ = [name for name, value in list(globals().items()) if isinstance(value, Intrinsic | types.Vector)]
