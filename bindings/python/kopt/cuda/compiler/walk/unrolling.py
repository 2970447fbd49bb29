"""A loop's body as the code of one round, for a loop whose rounds are each compiled apart.

For example:

    if a: break            if going:
    if b: continue             while True:
    c()                            if a: going = False; break
                                   if b: break
                                   c(); break
"""

from __future__ import annotations

import functools
from dataclasses import replace

from kopt.cuda.compiler.reader.tree import Body, Do, For, If, Jump, Test, While


@functools.lru_cache(maxsize=256)
def one_round(loop: For) -> tuple[str, Body]:
    """The variable that says whether the loop goes on, and the code. That is kept, as merges know it."""
    flag, place = f"$going {id(loop)}", loop.place
    if not _jumps(loop.body):
        return flag, loop.body
    false, going = Do("constant", False, (), place), Do("read", flag, (), place)

    def convert(body: Body) -> Body:
        result = Body()
        for each in body:
            if isinstance(each, Jump):
                result += [false, Do("assign", flag, (false,), place)] * each.is_break
                each = Jump(each.place, is_break=True)
            elif isinstance(each, If):
                each = replace(each, then=convert(each.then), otherwise=convert(each.otherwise))
            result.append(each)
        return result

    once = While(place, None, [*convert(loop.body), Jump(place, is_break=True)])
    return flag, [If(place, Test([going], going), [once], [])]


def _jumps(body: Body) -> bool:
    """Whether a loop's body has a jump of its own."""
    arms = (each.then + each.otherwise for each in body if isinstance(each, If))
    return any(isinstance(each, Jump) for each in body) or any(map(_jumps, arms))
