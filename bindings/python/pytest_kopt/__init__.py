"""`pytest --kopt` and `pytest --kopt-check`. Every run of pytest imports this, so it lies outside `kopt`."""

import os
import sys

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kopt")
    group.addoption("--kopt", action="store_true", help="bind numba.cuda to kopt, in child processes too")
    group.addoption("--kopt-check", action="store_true", help="as --kopt, and check every kernel as it runs")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This comes before any `conftest.py`, which may import the code under test."""
    options = early_config.known_args_namespace
    is_asked = options.kopt or options.kopt_check
    # Under `python -m kopt -m pytest`, pytest has put its own finder ahead of the one from the start.
    if is_asked or os.environ.get("KOPT_RUN_PREFIX") == sys.prefix:
        from kopt._run import command
        from kopt._run.startup import sitecustomize

        if is_asked:
            command.export(check=options.kopt_check)
        sitecustomize.watch_imports()
