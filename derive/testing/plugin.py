"""`pytest --derive docs/` makes each claim a test. Pytest loads this in every run, so it imports nothing of ours."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("derive", "checking the formulas in documents")
    group.addoption("--derive", action="store_true", help="make each claim in the documents a test")
    group.addoption("--derive-strict", action="store_true", help="the same, failing claims that are not decided")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("derive") or config.getoption("derive_strict"):
        from derive.testing.items import Collection

        config.addinivalue_line("markers", "derive: a claim in a document")
        config.pluginmanager.register(Collection(config), "derive-collection")
