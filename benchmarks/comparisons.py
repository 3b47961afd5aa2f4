"""How often `compare` finds what was planted, how often it lists a subgroup where there is none, and its peers."""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

import striate
from benchmarks.comparison_cases import CASES, MIN_JACCARD, Case, jaccard
from benchmarks.environments import run_peer
from benchmarks.timing import print_table

PEERS = {"econml": "econml", "wise_pizza": "wise-pizza"}
NULLS = {
    "A/B, one effect for all": ("A/B", {}),
    "A/B, a tenth treated": ("A/B", {"treated": 0.1}),
    "A/B, repeated customers": ("A/B", {"repeated": True}),
    "periods, mix alone": ("periods", {}),
    "periods, a tenth in the later": ("periods", {"later": 0.2}),
    "periods, repeated customers": ("periods", {"repeated": True}),
}


def compared(case: Case) -> striate.Comparison:
    return striate.compare(case.frame, by="group", target="y")


def is_right(case: Case, found: striate.Comparison) -> bool:
    """The first subgroup is the planted one, and so is the segment with the most mix."""
    pairs = [(found[0].rule if found.subgroups else None, case.by_rate)]
    if case.by_mix is not None:
        pairs.append((max(found.contributions, key=lambda own: abs(own.mix)).rule, case.by_mix))
    return all(rule and jaccard(rule.mask(case.frame), planted) >= MIN_JACCARD for rule, planted in pairs)


def planted(folder: Path, runs: int) -> None:
    rows = []
    for name, make in CASES.items():
        outcomes = [(case := make(folder, seed), compared(case)) for seed in range(runs)]
        right, more = sum(is_right(*pair) for pair in outcomes), sum(len(found) > 1 for _, found in outcomes)
        rows.append([name, f"{right} of {runs}", f"{more} of {runs}"])
    print_table(["planted", "right", "lists a second subgroup"], rows)


def nulls(folder: Path, runs: int) -> None:
    rows = []
    for label, (name, settings) in NULLS.items():
        results = [compared(CASES[name](folder, seed, planted=False, **settings)) for seed in range(runs)]
        counts = [sum(bool(getattr(own, part)) for own in results) for part in ("subgroups", "columns")]
        rows.append([label, *(f"{count} of {runs}" for count in counts)])
    print_table(["nothing planted", "lists a subgroup", "says it is not randomised"], rows)


def _run_striate(case: Case) -> tuple[float, bool, int]:
    start = time.perf_counter()
    found = compared(case)
    return time.perf_counter() - start, is_right(case, found), len(found)


def _run_peer(peer: str, case: Case) -> tuple[float, bool, int]:
    """A peer is right if any of its segments is the one whose figure moved."""
    assert case.by_rate is not None
    with tempfile.TemporaryDirectory() as folder:
        case.frame.to_parquet(table := Path(folder) / "case.parquet")
        run_peer(peer, table, output := Path(folder) / "found.npz")
        with np.load(output) as found:
            masks = found["masks"]
            right = any(jaccard(mask, case.by_rate) >= MIN_JACCARD for mask in masks)
            return float(found["seconds"]), right, len(masks)


def peers(folder: Path, runs: int) -> None:
    rows = []
    for name, make in CASES.items():
        compared(make(folder, runs))  # So that numba is not charged for loading.
        outcomes: dict[str, list[tuple[float, bool, int]]] = {
            tool: [] for tool in ("Striate", *PEERS.values())
        }
        for seed in range(runs):
            outcomes["Striate"].append(_run_striate(case := make(folder, seed)))
            for peer, tool in PEERS.items():
                outcomes[tool].append(_run_peer(peer, case))
        ours = median(seconds for seconds, _, _ in outcomes["Striate"])
        for tool, own in outcomes.items():
            seconds, right, listed = zip(*own, strict=True)
            figures = f"{sum(right)} of {runs}", f"{median(listed):g}", f"{median(seconds):.3f}"
            rows.append([f"{name}, {tool}", *figures, f"{median(seconds) / ours:.0f}×"])
    print_table(["", "right", "segments listed", "median seconds", "time over Striate's"], rows)


PARTS = {"planted": (planted, 20), "nulls": (nulls, 200), "peers": (peers, 5)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.comparisons", description=__doc__)
    parser.add_argument("data_folder", type=Path, help="the folder with adult.parquet and bank.parquet")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument(
        "--runs", type=int, help="by default 20 planted, 200 with nothing planted, and 5 for peers"
    )
    arguments = parser.parse_args()
    for part, runs in map(PARTS.__getitem__, arguments.parts):
        part(arguments.data_folder, arguments.runs or runs)
        print()


if __name__ == "__main__":
    main()
