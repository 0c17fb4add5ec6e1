"""The benchmarks run, and their baselines compute what the library does. Nothing here is timed."""

import json

import pandas as pd
import torch

from benchmarks import aggregation, attention, harness, plot, ranking, step, synthetic
from benchmarks.stock import sdpa_attention, stock_ops
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.evaluation.ranks import Ranker
from mmkgc_dgl.nn import TCA


def test_sdpa_baseline_is_the_same_tca():
    module, inputs = TCA(20, temperature=0.05), torch.randn(2, 3, 20)
    with stock_ops(sdpa_attention):
        stock = module(*inputs)
    torch.testing.assert_close(stock, module(*inputs))


def test_stock_ranker_gives_the_same_ranks():
    triples, entities = synthetic.triples(0.002, 500), 194
    model = ranking.random_distmult(entities, 8).double()
    ranker = Ranker({"test": triples}, entities, synthetic.RELATIONS)
    queries = Queries.of(triples, entities, synthetic.RELATIONS)
    stock = ranking._stock_ranks(model.scorer(), queries, queries.answers)
    assert stock.tolist() == ranker.rank(model, "test").ranks.tolist()


def test_dgls_built_in_gives_the_same_sums_and_gradients(kg):
    ours, built_in = (work() for work in aggregation.contenders(kg, 6).values())
    torch.testing.assert_close(ours, built_in, atol=1e-4, rtol=1e-5)


def test_peak_memory_counts_temporaries():
    peak = harness.peak_tensor_bytes(lambda: torch.ones(1000).exp(), torch.device("cpu"))
    assert peak == 8000


def test_attention_table_and_plot(tmp_path):
    table, picture = tmp_path / "rows.csv", tmp_path / "plot.png"
    attention.main(f"--batch 2 --d 8 --scale 1 --against eager sdpa --csv {table}".split())
    rows = pd.read_csv(table)
    assert rows["subject"].tolist() == list(attention.SUBJECTS)
    assert (rows[["x_eager", "x_sdpa", "ours_mb"]] > 0).all(axis=None)
    plot.main([str(table), "--out", str(picture), "--batch", "2"])
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_step_prints_the_documented_keys(capsys, monkeypatch):
    monkeypatch.setattr(harness, "in_new_process", lambda function, *call: function(*call))
    only = ["--only", "ours", "matmul", "eager", "sdpa"]
    step.main(["--size", "0.005", "--preset", "came-demo", "--json", *only])
    figures = json.loads(capsys.readouterr().out)
    assert all(figures[name] > 0 for name in ("ours", "eager", "stock", "matmul", "peak_gb"))
