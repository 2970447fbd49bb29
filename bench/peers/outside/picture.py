"""Draws each job's time under nvcc and under kopt, as a multiple of its ceiling, on a logarithmic scale."""

import math

from outside.row import LIBRARY, NVCC, OPT2, Row

_WIDTH, _LEFT, _TOP, _PITCH = 760, 130, 64, 16
_LEAST, _GREATEST = 0.5, 10_000
_STYLE = """text { font: 12px sans-serif; fill: #333 } line { stroke: #ddd } .ceiling { stroke: #333 }
.gain { stroke: #9ec5e8; stroke-width: 3 } .nvcc { fill: white; stroke: #777 } .kopt { fill: #1769aa }"""


def draw(rows: dict[str, Row]) -> str:
    """The SVG. A job without a ceiling is left out."""
    jobs = sorted(
        (row["us"][NVCC] / ceiling, row["us"][OPT2] / ceiling, name + "*" * (LIBRARY in row["us"]))
        for name, row in rows.items()
        if OPT2 in row["us"] and (ceiling := row["us"].get(LIBRARY, row["floor_us"]))
    )
    bottom = _TOP + _PITCH * len(jobs)
    parts = [
        _dot("nvcc", _LEFT, 18) + _text(_LEFT + 10, 18, "nvcc -O3"),
        _dot("kopt", _LEFT + 90, 18) + _text(_LEFT + 100, 18, "kopt"),
        _text(_WIDTH - 20, 18, "time over the ceiling: PyTorch's (*), or else the memory's", "end"),
    ]
    for ratio in 1, 10, 100, 1000:
        x, kind = _x(ratio), "ceiling" if ratio == 1 else "grid"
        parts += [_line(kind, x, _TOP - 10, x, bottom), _text(x, _TOP - 20, f"{ratio:,}&#215;", "middle")]
    for place, (theirs, ours, name) in enumerate(reversed(jobs)):
        y = _TOP + _PITCH * place
        parts += [_text(_LEFT - 10, y, name, "end") + _line("gain", _x(ours), y, _x(theirs), y)]
        parts += [_dot("nvcc", _x(theirs), y) + _dot("kopt", _x(ours), y)]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{bottom + 10}">'
    ground = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([head, f"<style>{_STYLE}</style>", ground, *parts, "</svg>\n"])


def _x(ratio: float) -> int:
    share = math.log(min(max(ratio, _LEAST), _GREATEST) / _LEAST, _GREATEST / _LEAST)
    return _LEFT + round(share * (_WIDTH - _LEFT - 20))


def _dot(kind: str, x: int, y: int) -> str:
    return f'<circle class="{kind}" cx="{x}" cy="{y}" r="4"/>'


def _line(kind: str, x1: int, y1: int, x2: int, y2: int) -> str:
    return f'<line class="{kind}" x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}"/>'


def _text(x: int, y: int, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{text}</text>'
