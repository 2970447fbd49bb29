"""Runs a program that was written for Numba on kopt, unedited: `python -m kopt` and `pytest --kopt`."""
