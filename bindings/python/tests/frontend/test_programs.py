"""Random nests of branches, loops and jumps give what they give in Python."""

import os
import random
import runpy

import pytest

from kopt import cuda
from kopt.cuda.extending import overload

NAMES = "a", "b", "c"


def literal_unroll(items):
    return items


overload(literal_unroll)(lambda items: lambda items: cuda.literal_unroll(items))


def number(rng, depth=2):
    if not depth or rng.random() < 0.3:
        return rng.choice([*NAMES, *NAMES, str(rng.randint(-3, 3))])
    x, y = number(rng, depth - 1), number(rng, depth - 1)
    forms = [f"{x} + {y}", f"{x} - {y}", f"{x} // 2", f"{x} % 3", f"{x} // ({y} or -2)", f"{x} % ({y} or 5)"]
    forms += [f"min({x}, {y})", f"abs({x})", f"{x} & {y}", f"{x} >> 1", f"(4, 5, 6)[{x} % 6 - 3]"]
    forms += [f"{x} and {y}", f"{x} or {y}", f"int({x} * 0.5 + 0.25)", f"sum([{x} + i for i in (1, 2)]) // 2"]
    forms += [f"(lambda u, v={y}: u - v)({x})", f"max(*({x}, 0), {y})", f"int({condition(rng, depth - 1)})"]
    return f"({rng.choice([*forms, f'{x} if {condition(rng, depth - 1)} else {y}'])})"


def condition(rng, depth=2):
    if not depth or rng.random() < 0.6:
        return f"{rng.choice(NAMES)} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {number(rng, 0)}"
    if rng.random() < 0.2:
        x, y = number(rng, 1), number(rng, 0)
        return rng.choice(
            [f"-2 < {x} <= {y} < 3", f"{x} in (1, {y})", f"{x} not in range({y})", f"bool({x})"]
        )
    p, q = condition(rng, depth - 1), condition(rng, depth - 1)
    return f"({rng.choice([f'{p} and {q}', f'{p} or {q}', f'not {p}', f'{p} if {q} else a > b'])})"


def block(rng, depth, in_loop):
    def nested(head, in_loop, *first):
        return [head, *(f"    {line}" for line in [*first, *block(rng, depth - 1, in_loop)])]

    lines = []
    for _ in range(rng.randint(1, 3)):
        match rng.randrange(9) if depth else None:
            case 0 | 1:
                lines += nested(f"if {condition(rng)}:", in_loop)
            case 2:
                bounds = f"{number(rng, 1)} % 5 - 1, {number(rng, 1)} % 4, {rng.choice([1, 2, -1])}"
                lines += nested(f"for {rng.choice(NAMES)} in range({bounds}):", True)
            case 3:
                lines += nested(f"while {condition(rng)} and fuel > 0:", True, "fuel -= 1")
            case 4:
                lines += nested("while True:", True, "fuel -= 1", "if fuel < 0: break")
                continue
            case 5:
                head = rng.choice(["for c in literal_unroll((a, 2)):", "while (fuel := fuel - 1) > 3:"])
                lines += nested(head, True)
            case 6:
                lines += nested(f"if {condition(rng)}:", in_loop, "a, b = b, a")
                lines += nested(f"elif (c := {number(rng, 1)}) > 0:", in_loop)
            case _:
                name = rng.choice(NAMES)
                lines += [f"{name} = {number(rng)}", f"digest = (31 * digest + {name}) % 1000003"]
                continue
        if rng.random() < 0.4:
            lines += nested("else:", in_loop)
    if depth < 3 and rng.random() < 0.35:
        lines.append(rng.choice(["return digest, c, b, a", *["break", "continue"] * 2 * in_loop]))
    return lines


@pytest.mark.parametrize("seed", range(int(os.environ.get("KOPT_TEST_PROGRAMS", 40))))
def test_a_random_program(seed, tmp_path, as_in_python, pairs):
    rng = random.Random(seed)
    lines = [
        "c, digest, fuel = 1, 0, 9",
        *block(rng, 3, False),
        *block(rng, 3, False),
        "return digest, a, b, c",
    ]
    (tmp_path / "program.py").write_text("\n    ".join(["def f(a, b):", *lines]))
    names = runpy.run_path(str(tmp_path / "program.py"), {"literal_unroll": literal_unroll})
    as_in_python(names["f"], *pairs(range(-4, 4)))
