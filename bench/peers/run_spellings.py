"""Times `spellings.py` on a GPU under kopt at opt=2. Exits with 1 if a group's results differ.

usage: python3 run_spellings.py [PART...]    only the groups whose names contain one of these
"""

import sys
from typing import Any

import cupy as cp
import gpu
import spellings
from outside.job import Job, Maker
from outside.report import print_worst
from outside.timing import Trial, in_python

from kopt import cuda, types

#: The most time that a spelling may take, by that of the fastest in its group.
SLOWEST = 1.1


def main(parts: list[str]) -> list[str]:
    """Returns the faults."""
    for part in parts:
        if not any(part in group for group in spellings.GROUPS):
            return [f"no group's name contains `{part}`; the groups are {', '.join(spellings.GROUPS)}"]
    ballast, spreads, faults = gpu.make_ballast(), {}, []
    print(f"{'computation':14}{'spelling':18}{'microseconds':>14}{'by the fastest':>16}")
    for group, make_jobs in spellings.GROUPS.items():
        if parts and not any(part in group for part in parts):
            continue
        times, differing = measure(make_jobs(Maker(cp)), ballast)
        faults += [f"{group}: the result of {name} is not that of {next(iter(times))}" for name in differing]
        fastest = min(times.values())
        spreads[group] = max(times.values()) / fastest
        for name, us in times.items():
            print(f"{group:14}{name:18}{us:14.1f}{us / fastest:15.2f}x", flush=True)
    print_worst("the slowest spelling by the fastest", spreads, SLOWEST)
    return faults


def measure(jobs: list[Job], ballast: Any) -> tuple[dict[str, float], list[str]]:
    """The microseconds of each spelling, and the spellings whose result is not the first one's."""
    trial, kernels = Trial(jobs[0], ballast), spellings.define(cuda, types, opt=2)
    times, differing = {}, []
    for job in jobs:
        name, work = job.launches[0].kernel, in_python(cuda, kernels, job.launches)
        trial.once_ms(work)
        if trial.error(job.outputs) > 0:
            differing.append(name)
        times[name] = trial.median_us(work, trial.once_ms(work))
    return times, differing


if __name__ == "__main__":
    sys.exit("\n".join(main(sys.argv[1:])) or None)
