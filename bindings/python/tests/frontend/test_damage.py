"""Damaged functions are compiled or refused, within a cap on time and memory.

Python itself crashes on bytecode that its compiler did not write, so the damage is done to the syntax tree.
`KOPT_TEST_PROGRAMS` says how many functions to try.
"""

import ast
import os
import random
import resource
import subprocess
import sys
import warnings

import numpy as np

import kopt
from kopt import cuda

SECONDS_EACH, BYTES = 2, 8 << 30
SOUND = """
def f(a, n):
    i, total = cuda.grid(1), 0.0
    tile = cuda.shared.array((4, 8), np.float32)
    for j, x in enumerate(a[i:]):
        if x > 0 and not j % 2 or n in (1, 2):
            continue
        total += x * tile[j % 4, n] if j else min(x, -1)
    while 0 < n < 9:
        n, (p, q) = n - 1, divmod(n, 3)
        if p == q:
            break
    else:
        assert total >= 0, "negative"
    a[i] = (lambda u, v=2: u**v)(total) + sum([k for k in range(3)])
"""
EXPRESSIONS = """None ; ... ; () ; [] ; {} ; {n} ; "a" ; b"a" ; f"{n}" ; 1j ; 2**70 ; -1 ; 1e999
    True ; f ; np ; a ; unknown
    a.T ; a[::0] ; a[None] ; a.shape ; (*a,) ; (n := i) ; (yield) ; (k for k in a) ; [k for k in a if k]
    {k: k for k in a} ; f(a, n) ; f(*(a, n)) ; f(**n) ; np.empty(n) ; np.zeros((2, 2)) ; range(n) ; zip(a, a)
    (lambda: n) ; (lambda *k: k) ; a @ a ; n is a ; print(n) ; cuda.syncthreads() ; (1,) * 9"""
STATEMENTS = """pass ; return ; return n ; break ; continue ; del n ; del a[0] ; raise
    raise KeyError(n) ; import os ; def g(): return n
    n = a ; n = None ; *n, i = a ; n: int = 1 ; a.x = 1 ; a += 1 ; global np ; class C: pass
    with a: pass ; while True: pass ; for n in (): pass ; async def g(): pass"""
NESTS = [
    "try:\n pass\nexcept KeyError:\n pass",
    "try:\n pass\nfinally:\n return",
    "match n:\n case 1 | 2: pass\n case (p, q): pass\n case {1: p}: pass",
]


def damaged(rng):
    tree = ast.parse(SOUND)
    for _ in range(rng.randint(1, 3)):
        nodes = [node for node in ast.walk(tree.body[0]) if isinstance(node, ast.expr | ast.stmt)]
        victim = rng.choice([it for it in nodes[1:] if isinstance(getattr(it, "ctx", ast.Load()), ast.Load)])
        if isinstance(victim, ast.expr):
            texts = EXPRESSIONS.replace("\n", ";").split(";")
            new = ast.parse(rng.choice(texts).strip()).body[0].value
        else:
            new = ast.parse(rng.choice(STATEMENTS.replace("\n", ";").split(";") + NESTS).strip()).body[0]
        if rng.random() < 0.3:
            kind = ast.expr if isinstance(victim, ast.expr) else ast.stmt
            new = rng.choice([it for it in ast.walk(ast.parse(SOUND).body[0]) if isinstance(it, kind)])

        class Replace(ast.NodeTransformer):
            def visit(self, node, victim=victim, new=new):
                return new if node is victim else self.generic_visit(node)

        tree = Replace().visit(tree)
    return ast.unparse(ast.fix_missing_locations(tree))


def try_each(count):
    """Prints each function before it tries it, and at the end how many were compiled."""
    resource.setrlimit(resource.RLIMIT_CPU, (10 + SECONDS_EACH * count,) * 2)
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
    warnings.simplefilter("ignore")
    compiled = 0
    for seed in range(count):
        names = {"cuda": cuda, "np": np}
        try:
            exec(text := damaged(random.Random(seed)), names)
        except SyntaxError:
            continue
        print(text, flush=True)
        try:
            cuda.jit("void(float32[:], int64)")(names["f"])
            compiled += 1
        except kopt.CompileError as error:
            assert isinstance(error, cuda.TypingError) and error.diagnostics[0].location, error
    print(compiled)


def test_a_damaged_function_is_compiled_or_refused():
    count = int(os.environ.get("KOPT_TEST_PROGRAMS", 200))
    ran = subprocess.run([sys.executable, __file__, str(count)], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[ran.stdout.rfind("def f(") :] + ran.stderr
    assert 0 < int(ran.stdout.split()[-1]) < count


if __name__ == "__main__":
    try_each(int(sys.argv[1]))
