"""Training on a GPU, and what can be rehearsed of it without one."""

import pytest
import torch

from mmkgc_dgl import fit, load, pipeline, settings
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.models.came import CamE
from mmkgc_dgl.ops import native
from mmkgc_dgl.training import optimiser
from mmkgc_dgl.training.trainer import Trainer

CPU = torch.device("cpu")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
either_objective = pytest.mark.parametrize("negatives", [0, 20])
either_decoder = pytest.mark.parametrize("decoder", ["bilinear", "convolution"])


def with_training(small, **training):
    return {**small, "training": {**small["training"], **training}}


@either_objective
@either_decoder
def test_a_step_never_reads_a_value_on_the_host(kg, small, monkeypatch, negatives, decoder):
    """Tensors on the meta device have no values, so whatever would wait for a GPU raises."""
    config = settings.resolve(
        with_training(small, negatives=negatives, optimiser="adam"), {"came": {"decoder": decoder}}
    )
    inputs = pipeline.gather_inputs(kg, config, {}, CPU)
    model = CamE(inputs.for_model(), inputs.config).to("meta")
    queries = Queries.of(kg.triples["train"], kg.num_entities, kg.num_relations)
    launched = set()
    monkeypatch.setattr(native, "serves", lambda *_: True)
    monkeypatch.setattr(native, "_launch_on_cpu", lambda kernel, _: launched.add(kernel))
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: torch.enable_grad())
    monkeypatch.setattr(optimiser, "adam", lambda *_, **__: None)  # fused, with no meta kernel
    trainer = Trainer(model, queries, config.training)
    assert trainer.step(trainer.shuffled_batches(1)[0]).is_meta
    assert {"triple_attention_backward", "exchange_backward"} <= launched


@either_objective
def test_learns_in_bfloat16(kg, small, negatives):
    options = with_training(small, precision="bfloat16", negatives=negatives)
    run = fit(kg, **{**options, "epochs": 30})
    assert run.metrics["test"]["mrr"] > 0.8


@needs_gpu
@either_objective
def test_learns_on_a_gpu_and_opens_on_the_cpu(kg, small, tmp_path, negatives):
    options = {**with_training(small, negatives=negatives), "epochs": 30, "device": "cuda"}
    metrics = fit(kg, out=tmp_path / "run", **options).metrics
    assert metrics["backend"] == "native"
    assert metrics["test"]["mrr"] > 0.8
    reopened = load(tmp_path / "run", "cpu").evaluate()
    assert reopened["mrr"] == pytest.approx(metrics["test"]["mrr"], abs=0.02)


@needs_gpu
@either_decoder
def test_a_replayed_graph_takes_the_steps_of_eager(kg, small, decoder):
    shape = small["came"] | dict.fromkeys(["input_dropout", "channel_dropout", "output_dropout"], 0)
    shape |= {"decoder": decoder, "entity_dropout": 0}
    adam = {"optimiser": "adam", "learning_rate": 0.01, "precision": "float32"}
    losses = []
    for cuda_graph in (True, False):
        options = with_training(small, cuda_graph=cuda_graph, **adam)
        history = fit(kg, **{**options, "came": shape, "epochs": 4, "device": "cuda"}).history
        losses.append([record["loss"] for record in history])
    assert losses[0] == pytest.approx(losses[1], rel=0.01)
