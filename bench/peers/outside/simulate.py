"""Runs jobs at their small sizes on kopt's simulator, optimised and not, and compares the results."""

import warnings
from typing import Any

import numpy as np
from accuracy import error

import outside
from kopt import cuda, types
from outside.job import Job


def main(names: list[str]) -> list[str]:
    """Returns the faults."""
    cuda.select_device("cpu")
    # The float64 literals are the suites' own.
    warnings.simplefilter("ignore", cuda.PrecisionWarning)
    plain, optimised = (outside.define(cuda, types, opt=level) for level in (0, 3))
    faults = []
    for name in names:
        expected, found = run(name, plain), run(name, optimised)
        wrong = max(error(np, a, b) for a, b in zip(found.outputs, expected.outputs, strict=True))
        if wrong > expected.tolerance:
            faults.append(f"{name}: opt=3 differs from opt=0 by {wrong:.0e}")
    return faults


def run(name: str, kernels: dict[str, Any]) -> Job:
    job = outside.make(name, np, "small")
    for kernel, grid, block, arguments, _ in [*job.earlier, *job.launches]:
        kernels[kernel][grid, block](*arguments)
    return job
