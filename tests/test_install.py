"""Striate as users install it: in a new environment, away from the checkout, without Node and without extras.

`make test-install` runs these. The install from git takes the last commit, and the wheel the working tree.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.request
from functools import partial
from pathlib import Path

import pyarrow.csv
import pytest

import striate

pytestmark = [pytest.mark.install, pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")]

CHECKOUT = Path(__file__).parents[1]
PATIENCE_SECONDS = 900


class Installation:
    def __init__(self, folder):
        self.launcher = []
        self.venv, self.work, self.home, tools = (folder / name for name in ("venv", "work", "home", "tools"))
        for made in (self.work, self.home, tools):
            made.mkdir()
        for name in ("git", "git-upload-pack", "uname"):
            (tools / name).symlink_to(shutil.which(name))
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "PYTHON"))
        }
        self.environment = inherited | {"PATH": f"{self.venv / 'bin'}{os.pathsep}{tools}"}
        subprocess.run([sys.executable, "-m", "venv", self.venv], check=True)
        pyarrow.csv.write_csv(striate.demo_table(3000), self.work / "customers.csv")

    def install(self, requirement):
        self.run("pip", "install", "--quiet", "--constraint", CHECKOUT / "requirements.lock", requirement)
        self.environment = {"PATH": str(self.venv / "bin"), "HOME": str(self.home), "LANG": "C.UTF-8"}

    def make_read_only(self):
        """Leaves only the working folder writable, so that there is no place for a cache, not even at home."""
        subprocess.run(["chmod", "-R", "a-w", self.venv, self.home], check=True)
        if os.geteuid() == 0:  # File modes bind root only without this capability.
            self.launcher = [
                shutil.which("setpriv"),
                "--bounding-set=-dac_override",
                "--inh-caps=-dac_override",
            ]
        attempt = self.run("python", "-c", "import striate; open(striate.__file__ + '.new', 'w')", status=1)
        assert "PermissionError" in attempt.stderr

    def start(self, *command):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
        heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        return subprocess.Popen(
            [*self.launcher, *command],
            cwd=self.work,
            env=self.environment,
            text=True,
            preexec_fn=heed_ctrl_c,
            **pipes,
        )

    def run(self, *command, status=0):
        with self.start(*command) as process:
            try:
                done = subprocess.CompletedProcess(
                    command, None, *process.communicate(timeout=PATIENCE_SECONDS)
                )
            finally:
                process.kill()
        assert process.returncode == status, done.stderr
        return done


@pytest.fixture(scope="module", params=["wheel", "git, read-only"])
def installed(request):
    # Unlike pytest's own folders, this one is removed at once: it takes most of a gigabyte.
    with tempfile.TemporaryDirectory(prefix="striate-install-") as name:
        installation = Installation(Path(name))
        if request.param == "wheel":
            installation.run("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", name, CHECKOUT)
            installation.install(next(Path(name).glob("striate-*.whl")))
        else:
            installation.install(f"git+{CHECKOUT.as_uri()}")
            installation.make_read_only()
        yield installation


def test_it_runs_from_its_own_environment(installed):
    where = installed.run(
        "python", "-c", "import shutil, striate; print(striate.__file__, shutil.which('node'))"
    )
    assert re.fullmatch(rf"{re.escape(str(installed.venv))}/.* None\n", where.stdout)


def test_find_and_apply(installed):
    installed.run("striate", "find", "customers.csv", "--target", "churned", "--output", "rules.json")
    best = json.loads((installed.work / "rules.json").read_text())["subgroups"][0]
    assert best["text"] == "contract = monthly and tenure <= 5"
    lines = installed.run(
        "striate", "apply", "rules.json", "customers.csv", "--keep", "age"
    ).stdout.splitlines()
    assert sum(line.split(",")[1] == "true" for line in lines) == best["size"]


def test_select(installed):
    done = installed.run("striate", "select", "customers.csv", "--target", "churned", "--format", "json")
    assert "tenure" in json.loads(done.stdout)["selected"]


def test_explore(installed):
    with installed.start(
        "striate", "explore", "customers.csv", "--no-browser", "--output", "seen.json"
    ) as server:
        try:
            line = server.stderr.readline()
            url = re.search(r"http://127\.0\.0\.1:\S+", line)
            assert url, line + server.stderr.read()
            direct = urllib.request.build_opener(
                urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor
            )
            with direct.open(url[0], timeout=PATIENCE_SECONDS) as reply:
                page = reply.read().decode()
            assert (CHECKOUT / "src/striate/workbench/static/workbench.js").stat().st_size // 2 < len(page)
            server.send_signal(signal.SIGINT)
            assert server.wait(PATIENCE_SECONDS) == 0
        finally:
            server.kill()
    assert striate.load_result(installed.work / "seen.json").selected


@pytest.mark.parametrize(
    ("extra", "code"),
    [
        ("sklearn", "import striate.sklearn"),
        ("polars", "striate.Rule().to_polars()"),
        ("pandas", "striate.load_result(saved).to_frame()"),
        ("plot", "striate.load_result(saved).plot()"),
        ("notebook", "striate.explore('customers.csv', widget=True)"),
        ("dask", "striate.read_table('customers.csv', client='local')"),
    ],
)
def test_a_missing_extra_says_what_to_install(installed, extra, code):
    shutil.copy(CHECKOUT / "tests/saved/format-1/subgroups.json", installed.work)
    error = installed.run(
        "python", "-c", f"import striate; saved = 'subgroups.json'; {code}", status=1
    ).stderr
    assert re.search(rf"StriateError: .*pip install .*\[{extra}\]", error.splitlines()[-1])
