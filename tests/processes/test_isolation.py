import os
import subprocess
import sys
from functools import partial

import pytest

from bgs_plugins import InputError
from bgs_plugins.evaluation.datasets.files import read_frame
from bgs_plugins.plugins import PluginFile
from bgs_plugins.processes.isolation import Failure
from bgs_plugins.processes.pool import WorkerPool


@pytest.fixture(scope="module")
def pool():
    with WorkerPool("bgs_plugins.evaluation.jobs.job", timeout=3) as running:
        yield running


def code(text):
    return partial(exec, text)


def test_each_call_gets_a_fresh_process(pool):
    assert len({os.getpid(), pool.call(os.getpid), pool.call(os.getpid)}) == 3


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("import os; os._exit(3)", "exited with status 3"),
        ("import sys; sys.exit('bye')", "SystemExit: bye"),
        ("input()", "EOFError"),
        ("import os; os.kill(os.getppid(), 9); os._exit(0)", "crashed: Killed"),
    ],
)
def test_an_ending_is_named_and_the_next_call_works(pool, text, reason):
    with pytest.raises(Failure, match=reason):
        pool.call(code(text))
    assert pool.call(partial(abs, -2)) == 2


def test_slow_work_goes_on_while_it_makes_progress(pool):
    text = "import time, bgs_plugins.processes.isolation as i\n"
    seen = []
    pool.call(code(text + "for _ in range(8): time.sleep(0.5); i.step()"), on_steps=seen.append)
    assert seen == sorted(seen) and len(set(seen)) > 3


def test_a_hang_ends_with_all_that_it_started(pool, tmp_path):
    lifeline = tmp_path / "lifeline"
    os.mkfifo(lifeline)
    reader = os.open(lifeline, os.O_RDONLY | os.O_NONBLOCK)
    text = f"import subprocess; subprocess.run(['sleep', '600'], stdout=open('{lifeline}', 'w'))"
    with pytest.raises(Failure, match="hung: no progress in 3 s"):
        pool.call(code(text))
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""  # Only once every writer has gone.
    os.close(reader)


@pytest.mark.parametrize("can_fork", [True, False])
def test_a_script_without_a_main_guard_runs_once_and_leaves_nothing(tmp_path, can_fork):
    (tmp_path / "pickle.py").write_text("raise SystemExit('the working folder was imported')")
    (scripts := tmp_path / "scripts").mkdir()
    (temporary := tmp_path / "temporary").mkdir()
    (scripts / "script.py").write_text(
        "import multiprocessing, os, tempfile\n"
        "from bgs_plugins.processes import pool\n"
        f"pool.CAN_FORK &= {can_fork}\n"
        "multiprocessing.current_process().daemon = True  # As in a Dask worker.\n"
        "with pool.WorkerPool('json') as workers:\n"
        "    workers.call(tempfile.mkdtemp)\n"
        "    print(len({workers.call(os.getpid) for _ in range(2)}))\n"
    )
    ran = subprocess.run(
        [sys.executable, scripts / "script.py"],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(temporary)},
        capture_output=True,
        text=True,
    )
    assert (ran.stdout, ran.stderr, list(temporary.iterdir())) == ("2\n", "", [])


def test_a_frame_past_the_limit_is_refused_from_its_header(pool, tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 20000 20000 255 ")
    with pytest.raises(InputError, match="too large; the limit is 67,108,864 pixels"):
        pool.call(partial(read_frame, tmp_path / "huge.pgm"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"class Mine: ...", r"adds no method.*register"),
        (b"\ndef (", r"SyntaxError.*line 2"),
        (b"import absent_package", r"No module named 'absent_package' \(mine\.py, line 1\)"),
    ],
)
def test_a_faulty_plugin_file_gets_one_line(pool, tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        pool.call(PluginFile(tmp_path / "mine.py", source).load)
