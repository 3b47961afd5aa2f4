"""Write one sample of each saved kind, for a new format: `python tests/saved/write_samples.py`.

The samples of a released format are never written again. They stand for the files that users have.
"""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import striate
from striate.display.result import FORMAT
from striate.exploration.state import Search
from striate.options.workbench import WorkbenchOptions
from striate.workbench.handler import Handler
from striate.workbench.questions import searched, with_found
from striate.workbench.verbs import start

folder = Path(__file__).parent / f"format-{FORMAT}"
folder.mkdir(exist_ok=True)

rows = striate.demo_table(3000)
gaps = np.arange(len(rows)) % 3 == 0
for place, name in enumerate(
    ("visits", "orders", "returns")
):  # Their shared code for "no data" is a distortion.
    rows = rows.append_column(
        name, [np.where(gaps, -1, np.random.default_rng(place).integers(0, 4, len(rows)))]
    )
rows = rows.drop_columns(["paperless", "support_calls"])
pq.write_table(rows, folder / "rows.parquet", compression="zstd")

types = {"contract": ["monthly", "yearly", "two-year"]}
found = striate.find(rows, "churned", types=types, holdout=0.2, alpha=None, top=4)
handler = Handler(*start(rows, WorkbenchOptions(target="churned", types=types)))
no_data = handler.handle({"ask": "partition", "column": "visits"})["answer"]["buckets"][0]
for request in [
    {"ask": "toggle", "column": "visits", "bucket": no_data["key"], "off": True},
    {"ask": "step", "move": "pin", "column": "region"},
    {"ask": "step", "move": "ban", "column": "age"},
]:
    assert "answer" in handler.handle(request)
state = with_found(handler.state, searched(handler.engine, handler.state, Search(targets=["churned"])))

edits = [{"column": "age", "op": "set", "cuts": [30, 60]}]
for result in [
    found,
    found.segments,
    striate.compare(rows, by="contract = 'monthly'", target="churned", holdout=0.2),
    striate.apply(found, rows).check,
    striate.discretize(rows, "churned", types=types, columns=["contract", "last_visit", "satisfaction"]),
    striate.stripes(rows, "contract", columns=["age", "region"], edits=edits),
    striate.associations(rows, columns=["age", "visits", "orders"]),
    striate.select(rows, k=3, edits=edits),
    handler.engine.exploration(state),
]:
    result.save(folder / f"{result.kind}.json")
