"""The same results in the same order, however the files are run; and workers that die or are stopped."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import pytest

from derive.documents.discovery import load_documents
from derive.documents.model import Formula
from derive.running import runner, steps
from derive.running.runner import check_documents, check_files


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
    with ThreadPoolExecutor(2) as executor:
        assert check_files(paths, executor) == here


def test_order_and_hash_seed_change_no_verdict(paths, check, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "12345")  # for the workers
    forwards = check(*paths, "-v", "-j", "1", "--no-cache").stdout.splitlines()
    assert sorted(check(*reversed(paths), "-v", "-j", "2").stdout.splitlines()) == sorted(forwards)


def printed_under_four_seeds(*arguments):
    environments = ({**os.environ, "PYTHONHASHSEED": seed} for seed in "1234")
    return {subprocess.check_output([sys.executable, *arguments], env=own) for own in environments}


def test_the_hash_seed_changes_no_detail(folder):
    """Either x_i or y_i may be the name that is moved, to see that the two equations are one."""
    earlier = r"\sum_{i=1}^n (y_i - \bar{y} - c_1 x_i) x_i = 0"
    later = r"c_1 \sum_{i=1}^n x_i^2 = \sum_{i=1}^n x_i (y_i - \bar{y})"
    folder({"a.md": f"$${earlier}$$ so $${later}$$"})
    (output,) = printed_under_four_seeds("-m", "derive", "check", "--no-cache", "--format", "json")
    assert b"largest error" in output


def test_a_set_of_terms_has_one_order():
    script = "from derive.core.build import *; print({add(sym(name), ONE) for name in 'abcdefgh'})"
    assert len(printed_under_four_seeds("-c", script)) == 1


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
    assert [checked.results for checked in run] == [*expected[:2], [], expected[3]]
    assert [error[:34] for checked in run for error in checked.document.errors] == [
        "3.md: not checked: its worker died"
    ]


def test_files_that_an_executor_blames_with_the_fatal_one_are_tried_alone(paths):
    class Cluster(Executor):
        is_first = iter([True, False])  # 3.md dies with 4.md, and not when it is alone

        def submit(self, function):
            future, sent = Future(), pickle.dumps(function)
            if b"4.md" in sent or (b"3.md" in sent and next(self.is_first)):
                future.set_exception(RuntimeError("killed"))
            else:
                future.set_result(function())
            return future

    run = check_documents(load_documents(paths), Cluster())
    assert [(bool(checked.results), checked.document.errors) for checked in run] == [
        *[(True, ())] * 3,
        (False, ("4.md: not checked: its worker died (killed)",)),
    ]


def test_one_long_document_is_shared_out_by_steps(folder, verdicts, monkeypatch):
    monkeypatch.setattr(runner, "WORK_FOR_A_PROCESS", 10)
    monkeypatch.setattr(runner, "STEPS_IN_A_TASK", 3)
    folder({"a.md": "$y = 2x$\n\n" + "".join(f"$$y + {n} = 2x + {n + (n == 7)} = {n} + 2x$$\n\n" for n in range(9))})
    alone = verdicts("-j", "1", "--no-cache")
    monkeypatch.setattr(steps, "check", None)  # so that only a worker can check
    assert verdicts("-j", "2") == alone and {"proved", "wrong"} <= {verdict for _, _, verdict in alone}


def test_a_worker_imports_nothing_from_the_folder_that_is_checked(paths, folder, check):
    folder({f"{name}.py": "open('ran', 'w')" for name in ("loky", "pickle", "cloudpickle")})
    assert check(*paths, "-j", "2").exit_code == 1 and not os.path.exists("ran")


def test_an_interrupted_run_reports_what_it_found(folder, check, monkeypatch):
    def check_until_interrupted(step):
        if "9" in step.latex:
            raise KeyboardInterrupt
        return real(step)

    real = steps.check
    monkeypatch.setattr(steps, "check", check_until_interrupted)
    folder({"a.md": "$1 + 1 = 3$\n\n$2 + 2 = 4$\n\n$4 + 5 = 9$"})
    run = check()
    assert run.exit_code == 130 and "a.md:1:" in run.stdout and "1 proved, 0 tested, 1 wrong" in run.stdout
    monkeypatch.setattr(steps, "check", real)
    assert "2 proved" in check().stdout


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
