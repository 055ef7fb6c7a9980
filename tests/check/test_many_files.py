"""The same results in the same order, however the files are run; and workers that die or are stopped."""

import multiprocessing
import os
import signal
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import pytest

from derive.documents.discovery import load_documents
from derive.documents.model import Formula
from derive.running.runner import check_documents, check_files
from derive.running.workers import WorkerDiedError, Workers


@pytest.fixture
def paths(folder):
    files = {f"{n}.md": f"$(a + {n})^2 = a^2 + {2 * n}a + {n * n}$\n\n" * n + f"${n} + 1 = 4$" for n in range(1, 5)}
    folder(files)
    return list(files)


class Fatal(str):
    """Ends whichever process unpickles it."""

    def __reduce__(self):
        return os._exit, (7,)


def test_any_executor_gives_the_same_results(paths):
    here = check_files(paths)
    assert [result.path for result in here if result.fails()] == ["1.md", "2.md", "4.md"]
    for executor in (ThreadPoolExecutor(2), Workers(2)):
        with executor:
            assert check_files(paths, executor) == here


def test_order_and_hash_seed_change_no_verdict(paths, check, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "12345")  # for the workers
    forwards = check(*paths, "-v", "-j", "1").stdout.splitlines()
    assert sorted(check(*reversed(paths), "-v", "-j", "2").stdout.splitlines()) == sorted(forwards)


def test_an_unreadable_file_is_a_failing_result(paths):
    first, *rest = check_files(["absent.md", paths[0]])
    assert first.fails() and first.path == "absent.md" and "cannot be read" in first.reason
    assert rest == check_files(paths[0])


@pytest.mark.parametrize("pool", [False, True])
def test_a_dead_worker_costs_one_named_file(paths, pool):
    documents = load_documents(paths)
    expected = [checked.results for checked in check_documents(documents)]
    documents[2] = replace(documents[2], formulas=(Formula(Fatal("x = 1")),))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        run = check_documents(documents, executor if pool else None, jobs=2)
    assert [checked.results for checked in run] == [*expected[:2], (), expected[3]]
    assert [error[:34] for checked in run for error in checked.document.errors] == [
        "3.md: not checked: its worker died"
    ]


def test_files_that_an_executor_blames_with_the_fatal_one_are_tried_alone(paths):
    class Cluster(Executor):
        failures = iter([True, True, False, False, False, True])  # the largest two together, then each alone

        def submit(self, function, document):
            future = Future()
            if next(self.failures):
                future.set_exception(RuntimeError("killed"))
            else:
                future.set_result(function(document))
            return future

    run = check_documents(load_documents(paths), Cluster())
    assert [(bool(checked.results), checked.document.errors) for checked in run] == [
        *[(True, ())] * 3,
        (False, ("4.md: not checked: its worker died (killed)",)),
    ]


def test_workers_are_replaced_and_none_outlives_the_executor():
    with Workers(1) as workers:
        first = workers.submit(os.getpid).result(60)
        with pytest.raises(WorkerDiedError, match="signal 9"):
            workers.submit(os.kill, first, signal.SIGKILL).result(60)
        second = workers.submit(os.getpid).result(60)
        workers.submit(time.sleep, 60)
    assert first != second
    with pytest.raises(ProcessLookupError):
        os.kill(second, 0)


def test_a_dask_cluster_whose_workers_cannot_see_the_files(paths, tmp_path_factory):
    if not os.environ.get("CI"):
        pytest.importorskip("distributed")
    from distributed import Client, LocalCluster

    elsewhere = tmp_path_factory.mktemp("worker")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": elsewhere}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        client.run(os.chdir, elsewhere)
        assert not any(client.run(os.path.exists, paths[0]).values())
        assert check_files(paths, client.get_executor()) == check_files(paths)
