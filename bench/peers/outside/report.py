"""Prints the jobs' times as a table, and holds them against their targets."""

import importlib.util
import json
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

import outside
from outside.job import BYTES_PER_SECOND
from outside.picture import draw
from outside.row import CPP, LIBRARY, NUMBA, NVCC, OPT1, OPT2, Row

#: The least speed-ups of opt=2 over nvcc, as geometric means.
SPEED_UP, RODINIA_SPEED_UP, EVERYDAY_SPEED_UP = 5.5, 1.4, 2.5
#: The most time that a job may take, by that of the best of its rivals.
SLOWEST = 1.05
LONGEST_MS = 500
#: The least part of the Python forms' speed-up that the twins are to have.
CPP_SHARE = 0.85


def main(measurer: list[str], names: list[str], picture: str) -> list[str]:
    """Returns the faults. `measurer` is a command that takes names, and prints the row of each."""
    has_numba = importlib.util.find_spec("numba_cuda") is not None
    timed = [NVCC, NUMBA, OPT1, OPT2, CPP] if has_numba else [NVCC, OPT1, OPT2, CPP]
    compiled = [NUMBA, OPT2] if has_numba else [OPT2]
    print("Microseconds in the kernels | milliseconds from source to first launch, caches off.")
    print(f"The ceiling is PyTorch's time (*), or else the fewest bytes at {BYTES_PER_SECOND / 1e12} TB/s.")
    print(f"{'job':14}{cells([*timed, 'ceiling ', 'nvcc/opt=2'])} |{cells(compiled)}", flush=True)

    rows, faults = {}, []
    for name, row in measure(measurer, names):
        if row is None:
            faults.append(f"{name}: the process that measured it failed")
            continue
        rows[name] = row
        faults += [f"{name}, {fault}" for fault in row["faults"]]
        us = row["us"]
        ceiling = figure(us.get(LIBRARY, row["floor_us"]), ".1f") + ("*" if LIBRARY in us else " ")
        speed_up = f"{us[NVCC] / us[OPT2]:.2f}x" if OPT2 in us else ""
        times = [figure(us.get(column), ".1f") for column in timed]
        firsts = [figure(row["first_ms"].get(column), ".0f") for column in compiled]
        print(f"{name:14}{cells([*times, ceiling, speed_up])} |{cells(firsts)}", flush=True)
    print_verdicts(rows)
    if picture:
        Path(picture).write_text(draw(rows), encoding="utf-8")
    return faults


def measure(measurer: list[str], names: list[str]) -> Iterator[tuple[str, Row | None]]:
    """A fault on the GPU ends its process, so a new one then takes the remaining jobs."""
    waiting, has_measured = list(names), False
    while waiting:
        with subprocess.Popen([*measurer, *waiting], stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout or ():
                if line.startswith("{"):
                    has_measured = True
                    yield waiting.pop(0), json.loads(line)
        if waiting:
            yield waiting.pop(0), None
        # If the very first job fails, the cause is probably the machine, and the others would fail too.
        if not has_measured:
            return


def print_verdicts(rows: dict[str, Row]) -> None:
    times = {name: row["us"] for name, row in rows.items()}
    over_nvcc = {name: 1 / ratio for name, ratio in ratios(times, OPT2, [NVCC]).items()}
    print_mean(f"the {len(outside.IN_MEAN)} jobs", over_nvcc, outside.IN_MEAN, SPEED_UP)
    print_mean(f"Rodinia's {len(outside.RODINIA)}", over_nvcc, outside.RODINIA, RODINIA_SPEED_UP)
    print_mean(f"the everyday {len(outside.EVERYDAY)}", over_nvcc, outside.EVERYDAY, EVERYDAY_SPEED_UP)
    print_worst("opt=2 by the best of the others", ratios(times, OPT2, [NVCC, NUMBA, OPT1]), SLOWEST)
    print_worst("opt=1 by numba-cuda", ratios(times, OPT1, [NUMBA]), SLOWEST)
    print_twins(times)
    firsts = {name: row["first_ms"] for name, row in rows.items()}
    if by_numba := ratios(firsts, OPT2, [NUMBA]):
        mean = statistics.geometric_mean(by_numba.values())
        print(f"first launch, opt=2 by numba-cuda: geometric mean {mean:.2f}x; below 1x: {verdict(mean < 1)}")
    longest = {name: ms for name, row in rows.items() if (ms := row["longest_ms"].get(OPT2))}
    if worst := max(longest, key=longest.__getitem__, default=None):
        found, is_met = f"{longest[worst]:.0f} ms ({worst})", longest[worst] <= LONGEST_MS
        print(f"the longest first launch at opt=2: {found}; at most {LONGEST_MS} ms: {verdict(is_met)}")


def print_twins(times: dict[str, dict[str, float]]) -> None:
    by_nvcc, shares = ratios(times, CPP, [NVCC]), ratios(times, OPT2, [CPP])
    if all(name in shares for name in outside.IN_MEAN):
        mean = 1 / statistics.geometric_mean(by_nvcc[name] for name in outside.IN_MEAN)
        share = statistics.geometric_mean(shares[name] for name in outside.IN_MEAN)
        found = f"geometric mean {mean:.2f}x, {share:.0%} of Python's"
        print(f"their twins over nvcc: {found}; at least {CPP_SHARE:.0%}: {verdict(share >= CPP_SHARE)}")
    print_worst("C++ by nvcc", by_nvcc, SLOWEST)


def ratios(times: dict[str, dict[str, float]], ours: str, rivals: list[str]) -> dict[str, float]:
    """Our time by that of the quickest rival, for each job that has both."""
    return {
        name: job[ours] / min(theirs)
        for name, job in times.items()
        if ours in job and (theirs := [job[rival] for rival in rivals if rival in job])
    }


def print_mean(title: str, speed_ups: dict[str, float], group: list[str], least: float) -> None:
    """Prints nothing unless the whole group was measured."""
    if all(name in speed_ups for name in group):
        figures = [speed_ups[name] for name in group]
        mean, median = statistics.geometric_mean(figures), statistics.median(figures)
        found = f"geometric mean {mean:.2f}x, median {median:.2f}x"
        print(f"{title}, opt=2 over nvcc: {found}; at least {least}x: {verdict(mean >= least)}")


def print_worst(title: str, ratios: dict[str, float], most: float) -> None:
    if ratios:
        worst_first = sorted(ratios, key=lambda name: -ratios[name])
        misses = ", ".join(f"{name} {ratios[name]:.2f}x" for name in worst_first if ratios[name] > most)
        found = f"worst {ratios[worst_first[0]]:.2f}x ({worst_first[0]})"
        print(f"{title}: {found}; at most {most}x the time: {f'MISSED by {misses}' if misses else 'met'}")


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def figure(number: float | None, style: str) -> str:
    return format(number, style) if number else ""


def cells(texts: list[str]) -> str:
    return "".join(f"{text:>12}" for text in texts)
