"""The devices, under the names that Numba gives their contexts."""

from kopt.cuda.devices import close, current_context, gpus
from kopt.cuda.support import require_context

__all__ = ["get_context", "gpus", "require_context", "reset"]

get_context = current_context
reset = close
