"""Reads a function's bytecode as structured code: `instructions` → `duplicates` → `blocks` → `structure`."""
