"""The IR as a pass sees it. A pass is a function that takes the module's `Op`, and changes it in place.

Give it to `Module.run_passes`, or with a point in `Options.passes`. An object of this module works only
during the call that made it, and until its op is erased. After that it raises `InvalidError`.
"""

from kopt._native import extend as _extend

Attribute = _extend.Attribute
Block = _extend.Block
Builder = _extend.Builder
Op = _extend.Op
Type = _extend.Type
Value = _extend.Value

__all__ = ["Attribute", "Block", "Builder", "Op", "Type", "Value"]
