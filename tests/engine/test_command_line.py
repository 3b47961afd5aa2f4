import gzip
import json
import os
import select
import signal
import subprocess
import sys

import pyarrow.csv
import pyarrow.parquet
import pytest
from messy import messy_table

import striate
from striate.cli import run


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "customers.csv"
    pyarrow.csv.write_csv(striate.demo_table(3_000), path)
    return str(path)


@pytest.mark.parametrize(
    ("verb", "flags", "options"),
    [
        ("find", "", {}),
        (
            "find",
            "--ranking quality --alpha none --no-prune --max-values none --min-size 40 --top 3 --columns "
            "age,bill region",
            {
                "ranking": "quality",
                "alpha": None,
                "prune": False,
                "max_values": None,
                "min_size": 40,
                "top": 3,
                "columns": ["age", "bill", "region"],
            },
        ),
        (
            "find",
            "--positive no --types contract=monthly,yearly,two-year age=nominal --where bill>50",
            {
                "positive": "no",
                "types": {"contract": ["monthly", "yearly", "two-year"], "age": "nominal"},
                "where": "bill>50",
            },
        ),
        ("discretize", "--bins 3", {"bins": 3}),
    ],
)
def test_flags_are_the_options(customers, capsys, verb, flags, options):
    assert run([verb, customers, "--target", "churned", "--format", "json", *flags.split()]) == 0
    assert (
        json.loads(capsys.readouterr().out)
        == getattr(striate, verb)(customers, "churned", **options).to_dict()
    )


def test_results_go_to_standard_output_and_notes_to_standard_error(capsys):
    assert run(["demo"]) == 0
    shown, notes = capsys.readouterr()
    assert all(part in shown for part in ("synthetic", "20,000 rows", "1 date", "14.2%", "tenure <= 5", "█"))
    assert notes.startswith("Note:")


@pytest.mark.parametrize("verb", ["find", "discretize"])
def test_a_saved_result_opens_as_it_was(customers, tmp_path, verb):
    assert run([verb, customers, "--target", "churned", "--output", str(tmp_path / "saved.json")]) == 0
    loaded, fresh = striate.load_result(tmp_path / "saved.json"), getattr(striate, verb)(customers, "churned")
    assert loaded.to_dict() == fresh.to_dict()
    assert str(loaded) == str(fresh)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target churnd", "Did you mean 'churned'"),
        ("--target churned --columns agee", "Did you mean 'age'"),
        ("--target churned --positive yse", "Did you mean 'yes'"),
        ("--target churned --where churned='no'", "in every row"),
        ("--target churned --where age>200", "no rows left"),
        ("--target churned --where agee>2", "does not run"),
        ("--target churned --depth 0", "`depth` must be a whole number from 1"),
        ("--target churned --min-size 1.5", "`min_size` must be"),
        ("--target churned --min-size 9999", "Choose a smaller one"),
        ("--target churned --alpha five", "`alpha` must be"),
        ("--target churned --binning flexy", "Did you mean 'flexi'"),
        ("--target bill --measure wracc", "does not fit one numeric target. Use 'contrast'"),
        ("--target last_visit", "holds dates"),
        ("--target churned --depht 2", "--depth"),
        ("--target churned --output {data}", "is also an input"),
        ("", "--target"),
    ],
)
def test_a_mistake_gives_one_message(customers, capsys, flags, message):
    assert run(["find", customers, *flags.format(data=customers).split()]) == 2
    shown, errors = capsys.readouterr()
    assert shown == ""
    assert message in errors
    assert errors.count("\n") == 1


def test_an_empty_table_is_refused(tmp_path, capsys):
    pyarrow.parquet.write_table(messy_table(0).slice(0, 0), tmp_path / "empty.parquet")
    assert run(["find", str(tmp_path / "empty.parquet"), "--target", "y"]) == 2
    assert "no rows" in capsys.readouterr().err


def test_text_from_the_data_stays_text():
    label = "[bold]<b>\x1b[2J"
    found = striate.find({"x": [label, "plain"] * 40, "y": [True, False] * 40}, "y")
    assert "[bold]<b>\\x1b[2J" in str(found)
    assert "&lt;b&gt;" in found._repr_html_()


def test_help_loads_no_compiled_library():
    script = "import sys; from striate.cli import run; run(['--help']); run(['find', '--help']); print(*sys.modules)"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "--min-size" in shown
    assert not {"numpy", "numba", "pyarrow", "duckdb", "scipy"} & set(shown.split())


def test_a_first_run_says_that_it_compiles_and_stops_on_ctrl_c(customers, tmp_path):
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "TERM": "xterm", "COLUMNS": "120"}
    command = [sys.executable, "-m", "striate", "find", customers, "--target", "churned"]
    # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
    with subprocess.Popen(
        command,
        stdout=terminal,
        stderr=terminal,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        shown = b""
        while b"compiling" not in shown and process.poll() is None:
            shown += os.read(screen, 4096) if select.select([screen], [], [], 1)[0] else b""
        process.send_signal(signal.SIGINT)
        while process.poll() is None or select.select([screen], [], [], 0)[0]:
            shown += os.read(screen, 4096) if select.select([screen], [], [], 0.1)[0] else b""
    assert process.returncode == 130
    assert b"Stopped." in shown
    assert b"Traceback" not in shown


@pytest.mark.parametrize("next_step", ["while True: pass", "raise RuntimeError('no compiled object yet')"])
def test_an_interrupt_that_lands_in_a_finaliser_still_stops_the_command(next_step):
    script = f"""
import signal, striate.cli
class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
def run(arguments):
    Finalised()
    {next_step}
signal.signal(signal.SIGINT, signal.default_int_handler)
striate.cli.run = run
striate.cli.main()
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (130, "Stopped.\n")


def test_a_narrow_terminal_keeps_words_whole(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "44")
    shown = str(striate.find(striate.demo_table(), "churned", holdout=0.3, top=2))
    assert "support_calls" in shown
    assert "█" not in shown

    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert run(["find", "any.csv", "--target", "y", "--top", "-1"]) == 2
    assert capsys.readouterr().err == "Error: `top` must be a whole number from 1\nto 100, not -1.\n"


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize(
    "command",
    ["find --target churned", "discretize --target bill", "stripes --focus age", "select", "associations"],
)
def test_an_output_named_as_a_table_is_one(customers, tmp_path, command, suffix):
    verb, *flags = command.split()
    for name in ("result.json", f"result{suffix}"):
        assert run([verb, customers, *flags, "--output", str(tmp_path / name)]) == 0
    expected = striate.load_result(tmp_path / "result.json").to_frame("pyarrow")
    written = (pyarrow.csv.read_csv if suffix == ".csv" else pyarrow.parquet.read_table)(tmp_path / name)
    assert written.column_names == expected.column_names
    assert written[0].to_pylist() == expected[0].to_pylist() != []


def test_an_output_named_as_a_compressed_table_is_one(customers, tmp_path):
    assert run(["find", customers, "--target", "churned", "--output", str(tmp_path / "found.csv.gz")]) == 0
    assert gzip.decompress((tmp_path / "found.csv.gz").read_bytes()).count(b"text") == 1


def test_an_output_named_as_a_workbook_is_refused(customers, tmp_path, capsys):
    assert run(["find", customers, "--target", "churned", "--output", str(tmp_path / "found.xlsx")]) == 2
    assert "found.csv" in capsys.readouterr().err
    assert not (tmp_path / "found.xlsx").exists()


@pytest.mark.parametrize(("flags", "shown"), [("--help", "--micro-bins"), ("--target churned", "tenure < ")])
def test_output_in_an_encoding_that_lacks_some_signs(customers, flags, shown):
    command = [sys.executable, "-m", "striate", "discretize", customers, *flags.split()]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert shown in printed.decode("cp1252")
