import gc

import pytest


def pytest_collection_finish():
    """The libraries and the collected tests last for the whole run, so no search for cycles need walk them."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch, request):
    """No test reads what another has found, or writes to the user's cache."""
    monkeypatch.setenv("DERIVE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "caches" / str(id(request.node))))
