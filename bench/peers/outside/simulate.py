"""Runs jobs at their small sizes on kopt's simulator, in each of their forms, and compares the results."""

import warnings
from typing import Any

import numpy as np
from accuracy import error

import outside
from kopt import cuda, types
from outside import cpp
from outside.job import Job


def main(names: list[str]) -> list[str]:
    """Returns the faults."""
    cuda.select_device("cpu")
    # The float64 literals are the suites' own.
    warnings.simplefilter("ignore", cuda.PrecisionWarning)
    plain, optimised = (outside.define(cuda, types, opt=level) for level in (0, 3))
    faults = []
    for name in names:
        expected = run(name, plain)
        forms = {"opt=3": run(name, optimised), "C++": cpp.simulate(outside.make(name, np, "small"))}
        for form, found in forms.items():
            wrong = max(error(np, a, b) for a, b in zip(found.outputs, expected.outputs, strict=True))
            if wrong > expected.tolerance:
                faults.append(f"{name}: {form} differs from opt=0 by {wrong:.0e}")
    return faults


def run(name: str, kernels: dict[str, Any]) -> Job:
    job = outside.make(name, np, "small")
    for kernel, grid, block, arguments, _ in [*job.earlier, *job.launches]:
        kernels[kernel][grid, block](*arguments)
    return job
