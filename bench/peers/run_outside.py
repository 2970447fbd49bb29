"""Runs the jobs of `outside/`. Exits with 1 if one fails or is wrong.

usage: python3 run_outside.py list
       python3 run_outside.py simulate NAME...               opt=3 and C++ against opt=0, without a GPU
       python3 run_outside.py report full|ragged SVG NAME... the table and the verdicts; SVG may be ""
       python3 run_outside.py measure full|ragged NAME...    the times alone, as lines of JSON
"""

import sys

import outside


def main(words: list[str]) -> list[str]:
    """Returns the faults. Each command imports only what it needs, since the rest may not be installed."""
    match words:
        case ["list"]:
            print(*outside.NAMES)
            return []
        case ["simulate", *names]:
            from outside import simulate

            return simulate.main(names)
        case ["report", sizes, picture, *names]:
            from outside import report

            return report.main([sys.executable, __file__, "measure", sizes], names, picture)
        case ["measure", sizes, *names]:
            from outside import measure

            measure.main(sizes, names)
            return []
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    sys.exit("\n".join(main(sys.argv[1:])) or None)
