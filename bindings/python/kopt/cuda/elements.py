"""The elements of arrays: their dtypes, and how NumPy and the array interfaces show their bytes."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import kopt
from kopt import types
from kopt.types import Type

#: The dtype of each usual way to name a number's type, by that object's `id`. All of them live for ever.
NUMBERS: dict[int, np.dtype[Any]] = {
    id(spelling): ty.numpy
    for ty in vars(types).values()
    if isinstance(ty, types.Scalar)
    for spelling in (ty, ty.numpy, ty.numpy.type)
}


def as_dtype(dtype: Any) -> Any:
    """What `kopt.Array` or NumPy takes for a type of kopt's or Numba's. Anything else is left as it is."""
    ty = types.as_type(dtype) if types.is_type(dtype) else dtype
    if isinstance(ty, types.NarrowFloat):
        return ty.name
    return ty.numpy if isinstance(ty, types.Scalar | types.Time | types.Text | types.Record) else dtype


def is_encoded(dtype: Any) -> bool:
    """Whether it is a record, a time or a string, which `kopt.Array` holds only as bytes."""
    if not isinstance(dtype, np.dtype):
        if isinstance(dtype, str) and isinstance(vars(types).get(dtype), types.NarrowFloat):
            return False
        dtype = np.dtype(dtype)
    return dtype.names is not None or dtype.kind in "mMSU"


def element_type(dtype: Any) -> Type:
    try:
        return types.as_type(types.from_dtype(dtype))
    except TypeError as error:
        raise invalid(str(error)) from None


def invalid(message: str) -> kopt.InvalidError:
    """A refusal like the extension's, to which a launch adds the argument's position."""
    return kopt.InvalidError([kopt.Diagnostic("error", None, message)])


def is_masked(obj: object) -> bool:
    """A record array may have a field named `mask`."""
    return isinstance(obj, np.ndarray) and type(obj) is not np.recarray and hasattr(obj, "mask")


def host_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view with the bytes of each element along one more axis."""
    return np.asarray(array)[..., None].view(np.uint8)


def host_record(record: np.void) -> NDArray[Any]:
    """A view of rank 0. NumPy cannot change a record that is not in an array, such as an unpickled one."""
    array = np.asarray(record)
    if record.flags.owndata:
        array.flags.writeable = False
    return array


def described(dtype: np.dtype[Any]) -> dict[str, Any]:
    """What an array interface says of a dtype."""
    interface = np.empty(0, dtype).__array_interface__
    return {"typestr": interface["typestr"], "descr": interface["descr"]}


def interface_dtype(interface: dict[str, Any], owner: object) -> np.dtype[Any]:
    """An interface cannot say that a record is aligned, or name a narrow float; its owner's dtype can."""
    own, fields = getattr(owner, "dtype", None), interface.get("descr") or ()
    is_raw, has_names = interface["typestr"][1] == "V", any(field[0] for field in fields)
    if isinstance(own, np.dtype) and (
        described(own)["descr"] == list(fields)
        or (not has_names and interface["typestr"][1:] == f"V{own.itemsize}")
    ):
        return own
    if is_raw and has_names:
        return np.lib.format.descr_to_dtype(list(fields))
    return np.dtype(str(interface["typestr"]))


def reinterpreted(
    interface: dict[str, Any], owner: object, word: np.dtype[Any], length: int | None
) -> SimpleNamespace:
    """Another library's array with each element as one word, or as `length` along one more axis."""
    words = interface | described(word)
    if length is not None:
        words["shape"] = (*interface["shape"], length)
        if interface.get("strides") is not None:
            words["strides"] = (*interface["strides"], word.itemsize)
    return SimpleNamespace(__cuda_array_interface__=words, owner=owner)
