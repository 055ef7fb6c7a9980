import gc
import os

import pytest

# The workers inherit this. Each has a core to itself, and the arrays are tiny.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collection_finish():
    """The libraries and the collected tests last for the whole run, so no search for cycles need walk them."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch, request):
    """No test reads what another has found, or writes to the user's cache."""
    monkeypatch.setenv("DERIVE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "caches" / str(id(request.node))))
