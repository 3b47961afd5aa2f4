"""Outputs never cost an input, and a run that cannot go on ends cleanly."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pyarrow.csv
import pyarrow.parquet
import pytest

import striate
from striate.cli import run

COMMAND = [sys.executable, "-m", "striate"]


@pytest.fixture(scope="module")
def found():
    return striate.find(striate.demo_table(2_000), "churned")


@pytest.fixture
def folder(tmp_path, monkeypatch, found):
    monkeypatch.chdir(tmp_path)
    table = striate.demo_table(2_000)
    pyarrow.csv.write_csv(table, "a.csv")
    Path("parts").mkdir()
    pyarrow.parquet.write_table(table, "parts/0.parquet")
    Path("link.csv").symlink_to("a.csv")
    Path("edits.json").write_text(json.dumps([]))
    found.save("found.json")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "find - --target churned --output a.csv",
        "find a.csv --target churned --output link.csv",
        "select a.csv --edits edits.json --output edits.json",
        "apply found.json parts --output parts/new.parquet",
        "apply found.json parts/*.parquet --output parts/new.parquet",
        "apply found.json **/a*.csv --output parts/../all.csv",
    ],
)
def test_an_output_that_is_or_becomes_an_input_is_refused(folder, monkeypatch, capsys, command):
    before = contents(folder)
    with Path("a.csv").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert run(command.split()) == 2
    assert "is also an input" in capsys.readouterr().err
    assert contents(folder) == before


def test_applied_rows_do_not_replace_their_file(folder, monkeypatch, found):
    before, applied = contents(folder), striate.apply(found, "a.csv")
    monkeypatch.chdir("parts")
    with pytest.raises(striate.StriateError, match="is also an input"):
        applied.write("../a.csv")
    assert contents(folder) == before
    applied.write("a.csv")
    assert striate.read_table(folder / "parts").rows == 2_000


def test_sql_as_a_format(folder, capsys):
    assert run(["find", "a.csv", "--target", "churned", "--format", "sql"]) == 0
    sizes = duckdb.sql(f"SELECT {capsys.readouterr().out}, count(*) FROM 'a.csv' GROUP BY 1").fetchall()
    assert dict(sizes) == {own.text: own.size for own in striate.find("a.csv", "churned").segments}

    arguments = ["discretize", "a.csv", "--target", "churned", "--columns", "age"]
    assert run([*arguments, "--output", "bins.sql"]) == 0
    [[bins]] = duckdb.sql(
        f"SELECT count(DISTINCT age_bin) FROM (SELECT {Path('bins.sql').read_text()} FROM 'a.csv')"
    ).fetchall()
    assert bins == len(striate.discretize("a.csv", "churned")["age"].bins)
    assert run([*arguments, "--dialect", "tsql"]) == 0
    assert capsys.readouterr().out.endswith("END AS [age_bin]\n")
    for refused in (
        ["select", "a.csv", "--format", "sql"],
        [*arguments, "--dialect", "mysql", "--format", "json"],
    ):
        assert run(refused) == 2
        assert "SQL" in capsys.readouterr().err


def test_a_plain_search_loads_no_sql_library(folder):
    script = "import sys, striate.cli; striate.cli.run(sys.argv[1:]); print('sqlglot' in sys.modules)"
    command = [sys.executable, "-c", script, "find", "a.csv", "--target", "churned"]
    assert subprocess.check_output(command).split()[-1] == b"False"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["find a.csv --target churned", "apply found.json a.csv"])
def test_a_full_disk_on_standard_output(folder, command):
    with Path("/dev/full").open("w") as full:
        ended = subprocess.run([*COMMAND, *command.split()], stdout=full, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 2
    assert (
        "No space left" in ended.stderr
        and "Traceback" not in ended.stderr
        and "Exception" not in ended.stderr
    )


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
def test_a_terminated_run_leaves_no_copy_of_its_input(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [*COMMAND, "find", "-", "--target", "y"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while not list(tmp_path.glob("*/input")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert (process.wait(), process.stderr.read()) == (143, b"Stopped.\n")
    assert list(tmp_path.iterdir()) == []
