"""`pytest --kopt` and `pytest --kopt-check`."""

import pytest

from kopt._run import command
from kopt._run.startup import sitecustomize


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kopt")
    group.addoption("--kopt", action="store_true", help="bind numba.cuda to kopt, in child processes too")
    group.addoption("--kopt-check", action="store_true", help="as --kopt, and check every kernel as it runs")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This comes before any `conftest.py`, which may import the code under test."""
    options = early_config.known_args_namespace
    if options.kopt or options.kopt_check:
        command.export(check=options.kopt_check)
    # Also under `python -m kopt -m pytest`, as pytest has put its own finder ahead of the one from the start.
    if sitecustomize.is_exported():
        sitecustomize.watch_imports()
