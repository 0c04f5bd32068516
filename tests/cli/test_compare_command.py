import html
import os
import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import toy_dataset as toy

from bgs_plugins.cli.main import main


@pytest.fixture
def bgs(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder with a toy `data` and `mine.py`: (status, output, errors)."""
    monkeypatch.chdir(tmp_path)
    toy.write_sequence(tmp_path / "data")
    (tmp_path / "mine.py").write_text(toy.PLUGIN)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["bgs", *shlex.split(line)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


def test_compare_shows_a_failure_and_score_reads_the_saved_masks(bgs, tmp_path):
    methods = "--plugin mine.py --method bright:fault=none,fault=[red]raise"
    status, table, messages = bgs(f"compare data {methods} --out out --save-masks --jobs 1")
    assert status == 1
    rows = [line.split() for line in table.splitlines() if line.startswith("bright")]
    assert rows[0][:2] == ["bright:fault=None", "1.000"]
    assert rows[1][:4] == ["bright:fault=[red]raise", "0.000", "(1", "failed)"]
    assert "on data failed: KeyError" in messages and "1 of 2 jobs failed" in messages
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert written >= {"results.csv", "summary.csv", "tables.md", "tables.tex", "report.html"}

    status, table, _ = bgs("score data theirs=out/masks/bright,fault=None")
    assert (status, table.splitlines()[3].split()[:2]) == (0, ["theirs", "1.000"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare nowhere", "nowhere does not exist"),
        ("compare mine.py", "found no labelled sequence"),
        ("compare data --method mgo2", "did you mean 'mog2'"),
        ("compare data --method mog2:history=long", "mog2:history=long: history must be"),
        ("compare data --method a=mog2 --method a=knn", "two entries are named 'a'"),
        ("compare data --noise 25", "from 0 to 1"),
        ("compare data --plugin absent.py", "absent.py: No such file"),
        ("compare data --out mine.py", "is a file"),
        ("score data data", "found no masks for data"),
    ],
)
def test_a_mistake_gets_one_line(bgs, line, cause):
    status, table, messages = bgs(line)
    assert (status, table, messages.count("\n")) == (1, "", 1)
    assert cause in messages


def test_the_reports_command_repeats_the_run_in_a_shell(bgs, tmp_path):
    label = "Ours <b> & $HOME's"
    methods = f'--plugin mine.py --method "{label}=bright:level=60"'
    assert bgs(f"compare data {methods} --noise 0.1 --seed 7 --out masks --save-masks")[0] == 0
    (saved,) = (tmp_path / "masks/masks").iterdir()
    options = f"--results 'the others={saved}' --noise 0.1 --seed 7 --no-report-frames"
    assert bgs(f"compare data {methods} {options} --out 'my results' --jobs 1")[0] == 0

    def outputs():
        page, table = (tmp_path / "my results" / name for name in ("report.html", "results.csv"))
        return page.read_text("utf-8"), pd.read_csv(table)[["method", "noise", "tp", "fp", "fn"]]

    page, first = outputs()
    assert first.method.tolist() == [label, "the others"] and first.fp.all()
    command = html.unescape(re.search('id="command">(.*)</pre>', page)[1])
    shutil.rmtree(tmp_path / "my results")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    subprocess.run(command, shell=True, check=True, env=os.environ | {"PATH": path})
    page, second = outputs()
    assert second.equals(first) and '"inputs":[' not in page
