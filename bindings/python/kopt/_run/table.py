"""The text that `--profile` ends with."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from kopt._run.profile import Form, Profile, Source, Total

#: The remark in which the cost model gives its estimate.
_ESTIMATE = re.compile(r"takes about (.+?), and is limited by (.+)")
_MAX_REMARKS = 12


def render(profile: Profile) -> str:
    kernels: defaultdict[Source, dict[Form, Total]] = defaultdict(dict)
    for (source, form), total in profile.launches.items():
        kernels[source][form] = total
    totals = {source: _sum(forms.values()) for source, forms in kernels.items()}
    slowest_first = sorted(kernels, key=lambda source: -totals[source].seconds)

    parts = [_heading(profile)]
    if kernels:
        rows = [_kernel_row(source, totals[source], profile.compiles[source]) for source in slowest_first]
        parts.append(_columns([("kernel", "launches", "on the device", "each", "compiling"), *rows]))
    if profile.copies:
        rows = [_copy_row(direction, total) for direction, total in sorted(profile.copies.items())]
        parts.append(_columns([("copies", "count", "time", "size"), *rows]))
    parts += ["\n".join(_details(source, kernels[source])) for source in slowest_first]
    return "\n\n".join(parts)


def _heading(profile: Profile) -> str:
    devices = {form.device for _, form in profile.launches}
    if not devices:
        return "kopt profile: no kernel was launched"
    names = sorted({device.name if device.arch else "the simulator" for device in devices})
    heading = f"kopt profile, on {' and '.join(names)}"
    if any(device.arch is None for device in devices):
        heading += "\nThe simulator's times say nothing of a GPU's."
    return heading


def _kernel_row(source: Source, total: Total, compiles: Total) -> tuple[str, ...]:
    times = total.seconds, total.seconds / total.count, compiles.seconds
    return _title(source), str(total.count), *map(_time, times)


def _copy_row(direction: str, total: Total) -> tuple[str, ...]:
    return direction, str(total.count), _time(total.seconds), _size(total.bytes)


def _details(source: Source, forms: dict[Form, Total]) -> Iterator[str]:
    """A kernel may have run in several forms. These are the facts of the one that took the longest."""
    form, whole = max(forms, key=lambda form: forms[form].seconds), _sum(forms.values())
    yield _title(source)
    if len(forms) > 1:
        yield f"  ran in {len(forms)} forms; this one took the most time, in {_launches(forms[form].count)}"
    yield from _labelled("limits", list(_limits(form, forms[form])))
    yield from _labelled("optimiser", _remarks(form, source))
    if whole.with_host_arrays:
        yield from _labelled("copies", list(_host_arrays(whole, form)))


def _limits(form: Form, total: Total) -> Iterator[str]:
    explanation, device = form.explanation, form.device
    estimates = [found for each in explanation.diagnostics if (found := _ESTIMATE.match(each.message))]
    if estimates:
        yield f"{estimates[-1][2]} (by the cost model, which expects {estimates[-1][1]} on a GPU)"
    if device.arch is None:
        return
    # A variant may have another grid than the launch asked for.
    if explanation.variant is None and total.blocks < device.multiprocessors:
        yield f"too few blocks: at most {total.blocks}, for {device.multiprocessors} multiprocessors"
    resources = explanation.resources
    facts = [f"{resources.registers} registers a thread"]
    if resources.local_bytes:
        facts.append(f"{_size(resources.local_bytes)} of local memory a thread (spills, arrays or a stack)")
    if resources.static_shared_bytes:
        facts.append(f"{_size(resources.static_shared_bytes)} of static shared memory a block")
    if form.occupancy is not None:
        facts.append(f"occupancy of at most {form.occupancy:.0%}")
    yield ", ".join(facts)


def _remarks(form: Form, source: Source) -> list[str]:
    """Each message once, with the lines that it is about."""
    places: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for each in form.explanation.diagnostics:
        if _ESTIMATE.match(each.message):
            continue
        own, at = places[each.message], each.location
        if at and at.line and (at.file, at.line) != (source.file, source.line):
            own[f"line {at.line}" if at.file == source.file else _place(at.file, at.line)] = None
    lines = [f"{message} ({', '.join(own)})" if own else message for message, own in places.items()]
    if len(lines) > _MAX_REMARKS + 1:
        lines[_MAX_REMARKS:] = [f"and {len(lines) - _MAX_REMARKS} more; see the option remarks of cuda.jit"]
    return lines


def _host_arrays(total: Total, form: Form) -> Iterator[str]:
    when = "every launch" if total.with_host_arrays == total.count else _launches(total.with_host_arrays)
    yield f"{when} took NumPy arrays, {_size(total.bytes)} in all"
    yield "these go to a GPU each time, and back if they may be written; cuda.to_device keeps them there"
    if form.device.arch:
        yield "the kernel's time includes these copies, and the table of copies does not"


def _labelled(label: str, lines: Sequence[str]) -> Iterator[str]:
    for at, line in enumerate(lines):
        yield f"  {'' if at else label:<11}{line}"


def _columns(rows: Sequence[Sequence[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("   ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows)


def _sum(totals: Iterable[Total]) -> Total:
    whole = Total()
    for total in totals:
        whole.add(total)
    return whole


def _title(source: Source) -> str:
    return f"{source.name} ({_place(source.file, source.line)})"


def _place(file: str, line: int) -> str:
    return f"{os.path.basename(file)}:{line}"


def _launches(count: int) -> str:
    return "1 launch" if count == 1 else f"{count} launches"


def _time(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"


def _size(count: int) -> str:
    for unit, size in ("GB", 1e9), ("MB", 1e6), ("kB", 1e3):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"
