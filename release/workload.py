"""Uses every kernel with every type of argument that Striate gives it, so that a wheel can carry them all."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import striate

BINNINGS = "best-interval flexi flexi-total equal-frequency equal-width mdl mdl-histogram ipd roc"


def varied_table(rows: int) -> pa.Table:
    """Each type of column, with and without missing values, and a target of each kind."""
    random = np.random.default_rng(0)
    table = striate.demo_table(rows)
    number, customer = random.normal(size=rows), random.integers(rows // 4, size=rows)
    effect = (table["tenure"].to_numpy() < 12) + (number > 1) + 0.0
    columns = {
        "real": number,
        "rounded": random.normal(size=rows).round(1),
        "single": random.normal(size=rows).astype("f4"),
        "small": random.integers(9, size=rows, dtype="i4"),
        "wide": random.integers(10**9, size=rows, dtype="i4"),
        "huge": random.integers(10**15, size=rows),
        "flag": random.random(rows) < 0.3,
        "day": np.datetime64("2024-01-01") + random.integers(700, size=rows),
        "moment": np.datetime64("2024-01-01T00:00:00") + random.integers(10**8, size=rows),
        "code": np.char.add("c", random.integers(400, size=rows).astype(str)),
        "tags": random.choice(["a;b", "b;c", "c;a", "a", "b;a;c"], rows),
    }
    columns |= {
        f"{name} with gaps": pa.array(values, mask=random.random(rows) < 0.1)
        for name, values in columns.items()
    }
    columns |= {
        "category": pa.array(columns["code"]).dictionary_encode(),
        "amount": effect + random.normal(size=rows),
        "duration": random.exponential(np.exp(-effect)),
        "class": np.array(list("abcd"))[(effect + random.integers(2, size=rows)).astype(int)],
        "score": random.uniform(0.05, 0.95, rows),
        "weight": random.uniform(1, 2, rows),
        "count": random.integers(1, 4, rows),
        "customer": customer,
    }
    return pa.table({**{name: table[name] for name in table.column_names}, **columns})


def run() -> None:
    data, few = varied_table(4_000), ["tenure", "contract", "real", "small with gaps"]
    for design in ({}, {"weights": "weight"}, {"unit": "customer"}, {"counts": "count"}):
        table = striate.read_table(data, **design)
        for target in ("churned", "amount", "class", ["amount", "duration"]):
            striate.apply(striate.find(table, target, holdout=0.3), data)
        for target in (None, "churned", "amount"):
            striate.select(table, target=target)
            striate.compare(table, by="flag", target=target, columns=few)
        striate.stripes(table, "amount")
        striate.stripes(table, "amount", switch_off="real > -1")
        striate.associations(table)
        striate.check(table, ["tenure < 12 and contract = monthly"], target="churned")
        for target in ("churned", "amount"):
            striate.find(table, target, search="exact", ranking="quality", columns=few, depth=2)
            for measure in ("wracc", "zscore") if target == "churned" else ("zscore",):
                striate.find(table, target, measure=measure, columns=few)
        for measure, target in [
            ("kl", "class"),
            ("hellinger", "class"),
            ("quadratic", "amount"),
        ]:
            striate.find(table, target, measure=measure, columns=few)
        for binning in BINNINGS.split():
            striate.find(table, "churned", binning=binning, columns=few, top=2)
            if binning != "best-interval":
                striate.discretize(table, "churned", binning=binning, columns=few).transform(data)
    striate.find(data, "count", per="weight")
    striate.find(data, "duration", event="flag")
    striate.find(data, "amount", slope="real")
    for loss in ("bias", "log", "auc", "false-positive"):
        striate.find(data, "churned", prediction="score", loss=loss, columns=few)
    striate.select(data, target="churned", binning="flexi", method="mrmr")
    striate.associations(data, measure="mutual-information")
    with tempfile.TemporaryDirectory() as folder:
        pyarrow.csv.write_csv(varied_table(300_000), path := Path(folder, "large.csv"))
        large = striate.read_table(path)
        striate.find(large, "churned")
        striate.select(large, target="churned")
    striate.report(striate.patients_table())
    striate.report(data, target="churned")
