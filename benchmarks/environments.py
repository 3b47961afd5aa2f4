"""A virtual environment for each peer, because their requirements conflict with ours and each other's."""

import subprocess
import sys
import venv
from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parent

_TABLES = ["numpy==2.5.5", "pandas==3.1.2", "pyarrow==27.0.0"]
# Each peer, and then the libraries that it needs, pinned where they bear on its speed.
REQUIREMENTS = {
    "subdisc": ["pysubdisc==0.2.1161", "jpype1==1.8.1", "scipy", *_TABLES],
    "pysubgroup": ["pysubgroup==0.9.0", "scikit-learn", "statsmodels", *_TABLES],
    "imodels": [
        "imodels==3.0.4",
        "scikit-learn==1.9.1",
        "matplotlib",
        "mlxtend",
        "requests",
        "six",
        "tqdm",
        *_TABLES,
    ],
    "fast_select": ["fast-select==0.3.0", "numba==0.68.1", "numpy==2.5.5", "scikit-learn"],
    "econml": ["econml==0.17.0", "lightgbm==4.7.0", "pyarrow"],
    "wise_pizza": ["wise-pizza==0.2.9", "pyarrow"],
    "uv": ["uv"],
}
# These have no build for our Python, so uv finds or fetches an older one.
OLDER_PYTHONS = {"econml": "3.11", "wise_pizza": "3.11"}


def peer_python(peer: str) -> Path:
    """The interpreter of the peer's environment, which is built on first use and when its pins change."""
    folder = BENCHMARKS / ".peers" / peer
    python = folder / "bin" / "python"
    installed = folder / "installed.txt"
    pins = "\n".join(REQUIREMENTS[peer])
    if not installed.exists() or installed.read_text() != pins:
        print(f"Installing {peer} in {folder}", file=sys.stderr)
        package, *libraries = REQUIREMENTS[peer]
        if peer in OLDER_PYTHONS:
            uv = peer_python("uv").with_name("uv")
            commands = [
                [uv, "venv", "--clear", "--no-project", "--python", OLDER_PYTHONS[peer], folder],
                [uv, "pip", "install", "--python", python, package, *libraries],
            ]
        else:
            venv.create(folder, clear=True, symlinks=True, with_pip=True)
            # pysubgroup asks for NumPy 1, which has no build for this Python. Its search runs on NumPy 2 as well.
            steps = filter(None, (libraries, ["--no-deps", package]))
            commands = [[python, "-m", "pip", "install", *arguments] for arguments in steps]
        for command in commands:
            subprocess.run([*command, "--quiet"], check=True, stdout=sys.stderr)
        installed.write_text(pins)
    return python


def run_peer(peer: str, *arguments: str | Path) -> None:
    """Run `benchmarks/runners/<peer>_runner.py` in the peer's environment. Paths must be absolute."""
    command = [peer_python(peer), "-m", f"benchmarks.runners.{peer}_runner", *arguments]
    # Standard output is kept for the benchmark's table.
    subprocess.run(command, check=True, cwd=BENCHMARKS.parent, stdout=sys.stderr)
