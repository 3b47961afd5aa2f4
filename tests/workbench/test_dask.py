import io

import pyarrow.parquet as pq
from distributed import Client


def test_a_table_on_a_cluster_gives_the_same_answers(open_table, customers, tmp_path):
    for part in range(3):
        pq.write_table(customers.slice(2000 * part, 2000), tmp_path / f"part-{part}.parquet")

    def story(ask):
        ask("toggle", column="contract", bucket=1)
        ask("boundary", column="age", bucket=1, value="20.5")
        answers = [ask.search("churned"), *(ask(view) for view in ("stripes", "selection", "suggestions"))]
        return answers, ask("partition", column="age"), pq.read_table(io.BytesIO(ask.export("parquet")))

    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        "set_as_default": False,
    }
    with Client(n_workers=2, threads_per_worker=1, **settings) as client:
        assert story(open_table(tmp_path, client=client)) == story(open_table(tmp_path))
