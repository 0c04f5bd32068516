"""Runs that lose a process half-way: the command itself, or a Dask worker."""

import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest

from bgs_plugins import compare

# A job with `gate` set names its process in that file, and waits until the file is gone.
GATED = """
import os, pathlib, time
import bgs_plugins

class Gated:
    def __init__(self, level=100, gate=None):
        self.level, self.gate = level, gate and pathlib.Path(gate + ".closed")

    def apply(self, frame):
        if self.gate and self.gate.exists():
            self.gate.write_text(str(os.getpid()))
            while self.gate.exists():
                time.sleep(0.05)
        return frame[..., 0] > self.level

bgs_plugins.register("gated", Gated)
"""


def eventually(condition):
    for _ in range(2400):
        if result := condition():
            return result
        time.sleep(0.05)
    pytest.fail("waited in vain")


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


@pytest.fixture
def gate(tmp_path, plugin):
    plugin.write_text(GATED)
    (path := tmp_path / "gate.closed").touch()
    yield path
    path.unlink(missing_ok=True)


@pytest.fixture
def start():
    with ExitStack() as running:

        def start(module, *arguments):
            command = [sys.executable, "-c", f"from {module} import main; main()", *arguments]
            process = running.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            running.callback(process.kill)
            return process

        yield start


def test_a_killed_run_leaves_no_process_and_resumes_all_but_plugins(
    dataset, plugin, gate, start, tmp_path
):
    out, waiting = tmp_path / "out", f"gated:gate={gate.with_suffix('')}"
    options = (
        "--plugin",
        plugin,
        "--method",
        "mog2",
        "--method",
        "gated",
        "--method",
        waiting,
        "--out",
        out,
    )
    command = start("bgs_plugins.cli.main", "compare", dataset, *options, "--jobs", "1")
    job = int(eventually(gate.read_text))
    eventually(lambda: list(out.glob("saved-jobs/*.json")))
    command.kill()
    eventually(lambda: is_gone(job))

    gate.unlink()
    found = compare(dataset, ["mog2", "gated", waiting], plugins=plugin, out=out, jobs=1)
    assert [cell.was_saved for cell in found.cells] == [True, False, False]
    assert [record["f_measure"] for record in found[1:]] == [1, 1]


def test_a_cluster_gives_the_same_counts_though_a_worker_is_killed(
    dataset, plugin, gate, start, tmp_path
):
    distributed = pytest.importorskip("distributed")
    psutil = pytest.importorskip("psutil")
    methods = [f"gated:gate={gate.with_suffix('')}", "mog2"]
    options = {"methods": methods, "noise": [0.2], "plugins": plugin, "jobs": 1}
    loopback = {"host": "127.0.0.1", "dashboard_address": None}

    with distributed.LocalCluster(
        n_workers=0, processes=False, protocol="tcp", **loopback
    ) as cluster:
        settings = "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"
        address = cluster.scheduler_address
        workers = [start("distributed.cli.dask_worker", address, *settings) for _ in range(2)]
        eventually(lambda: len(cluster.scheduler.workers) == 2)

        def kill_the_worker_at_the_gate():
            job = psutil.Process(int(eventually(gate.read_text)))
            (victim,) = (w for w in workers if w.pid == job.parent().ppid())
            victim.kill()
            eventually(lambda: is_gone(job.pid))
            gate.unlink()

        killer = threading.Thread(target=kill_the_worker_at_the_gate)
        killer.start()
        remote = compare(dataset, scheduler=address, **options)
        killer.join()
        assert sorted(worker.poll() is None for worker in workers) == [False, True]

    local = compare(dataset, **options)
    for name in ("tp", "fp", "fn", "tn", "error"):
        assert [record[name] for record in remote] == [record[name] for record in local]
    assert local[0]["tp"] > 0
