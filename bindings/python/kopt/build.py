"""Builds a `kopt.Module` from a frontend, with no MLIR in sight but the names of its ops and types."""

from kopt._native import Builder, Function, Global, Value, Variable, array_type

__all__ = ["Builder", "Function", "Global", "Value", "Variable", "array_type"]
