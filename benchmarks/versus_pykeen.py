"""Times filtered ranking and 1-to-N training beside PyKEEN, and checks that the metrics agree.

Both get the same weights, and each its own best batch size. PyKEEN is installed only for this.
"""

import argparse
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from pykeen.evaluation import RankBasedEvaluator
from torch import Tensor

from benchmarks import harness
from benchmarks.pykeen_twins import SHARED, twin
from mmkgc_dgl import KnowledgeGraph, pipeline, settings
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.evaluation.metrics import summarise
from mmkgc_dgl.evaluation.ranks import Ranker
from mmkgc_dgl.ops.steady import steady_cpu
from mmkgc_dgl.training.trainer import Trainer

_BATCH_SIZES = [2**power for power in range(1, 12)]
_THEIR_NAMES = {"mrr": "inverse_harmonic_mean_rank", "mr": "arithmetic_mean_rank"}
_WARM_UP_STEPS = 30


def _best_batch(rate_at: Callable[[int], float]) -> tuple[float, int]:
    """The highest queries a second, and its batch size. Stops once larger batches get slower."""
    found: list[tuple[float, int]] = []
    for size in _BATCH_SIZES:
        found.append((rate_at(size), size))
        if found[-1][0] < 0.8 * max(found)[0]:
            break
    return max(found)


def _ranking(
    kg: KnowledgeGraph, ours: Any, theirs: Any, options: argparse.Namespace
) -> harness.Row:
    """Both sides of some test triples. Building the filter is part of the time."""
    known = torch.cat(list(kg.triples.values()))
    test = kg.triples["test"][torch.randperm(len(kg.triples["test"]))[: options.triples]]
    results: dict[str, Any] = {}

    def by_ours() -> None:
        ranker = Ranker({"known": known, "test": test}, kg.num_entities, kg.num_relations)
        results["ours"] = summarise(ranker.rank(ours, "test"), kg.vocabulary.relations)

    def their_rate(triples: Tensor, batch_size: int) -> float:
        started = time.perf_counter()
        results["theirs"] = RankBasedEvaluator().evaluate(
            theirs, triples, batch_size, additional_filter_triples=[known], use_tqdm=False
        )
        return 2 * len(triples) / (time.perf_counter() - started)

    _, batch_size = _best_batch(lambda size: their_rate(test[: max(size, 64)], size))
    rate = their_rate(test, batch_size)
    our_rate = 2 * len(test) / harness.race({"ours": by_ours}, options.device)["ours"]
    row = {"rank_ours": our_rate, "rank_pykeen": rate, "rank_batch": batch_size}
    row["x_rank"] = our_rate / rate
    for name in ("mrr", "mr", "hits@10"):
        their_name = _THEIR_NAMES.get(name, name.replace("@", "_at_"))
        row[name] = results["ours"][name]
        row[f"{name}_gap"] = abs(results["theirs"].get_metric(their_name) - row[name])
    return row


def _training(
    kg: KnowledgeGraph, trainer: Trainer, theirs: Any, device: torch.device
) -> harness.Row:
    """Softmax over all entities, and Adam. PyKEEN's time leaves out its loop and its loader."""
    queries = Queries.of(kg.triples["train"], kg.num_entities, kg.num_relations)
    optimiser = torch.optim.Adam(theirs.train().parameters(), fused=True)

    def our_rate(size: int) -> float:
        sized = Trainer(trainer.model.train(), queries, replace(trainer.config, batch_size=size))
        batch = sized.shuffled_batches(1)[0]
        with steady_cpu(device):
            return len(batch) / harness.race({"": lambda: sized.step(batch)}, device)[""]

    def their_rate(size: int) -> float:
        batch = queries[torch.randint(len(queries), (size,))].to(device)
        is_inverse, relations = (
            batch.relations // kg.num_relations,
            batch.relations % kg.num_relations,
        )
        pairs = torch.stack([batch.entities, 2 * relations + is_inverse], dim=1)
        labels = batch.answers.mask(kg.num_entities).float()

        def step() -> None:
            optimiser.zero_grad()
            theirs.loss.process_lcwa_scores(theirs.score_t(pairs), labels).backward()
            optimiser.step()
            theirs.post_parameter_update()

        return size / harness.race({"": step}, device, rounds=2)[""]

    (ours, _), (rate, batch_size) = _best_batch(our_rate), _best_batch(their_rate)
    return {
        "train_ours": ours,
        "train_pykeen": rate,
        "train_batch": batch_size,
        "x_train": ours / rate,
    }


def measure(name: str, kg: KnowledgeGraph, options: argparse.Namespace) -> harness.Row:
    """Queries a second, and the metrics of weights that have had a few steps of training."""
    objective = {"loss": "softmax", "negatives": 0, "optimiser": "adam", "batch_size": 512}
    shared = {"embedding": {"width": options.width}, "training": objective}
    config = settings.resolve({"model": name, **shared}, SHARED[name])
    device = options.device
    inputs = pipeline.gather_inputs(kg, config, {}, device)
    trainer = pipeline.build_trainer(inputs.for_model(), inputs.config, device)
    torch.manual_seed(0)
    trainer.run(_WARM_UP_STEPS, 0.02, name)
    theirs = twin(name, trainer.model, kg.triples["train"], kg.num_relations).to(device)
    row = {"model": name, **_ranking(kg, trainer.model, theirs, options)}
    return row | (_training(kg, trainer, theirs, device) if name in options.train else {})


def main(arguments: list[str] | None = None) -> None:
    """Print a row for each model."""
    parser = harness.parser(__doc__)
    parser.add_argument("--data", default="demo")
    parser.add_argument("--models", nargs="+", choices=SHARED, default=list(SHARED))
    parser.add_argument("--train", nargs="*", default=["complex", "transe", "rotate"])
    parser.add_argument("--width", type=int, default=256)
    parser.add_argument("--triples", type=int, default=1000, help="how many to rank")
    options = parser.parse_args(arguments)
    for library in ("pykeen", "torch_max_mem"):
        logging.getLogger(library).setLevel(logging.ERROR)
    kg = KnowledgeGraph.read(options.data)
    harness.report([measure(name, kg, options) for name in options.models], options)


if __name__ == "__main__":
    main()
