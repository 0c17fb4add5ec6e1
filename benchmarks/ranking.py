"""Times filtered ranking and top-k against their bare matrix product, on a synthetic graph."""

import argparse
import itertools
from functools import partial

import torch
from torch import Tensor

from benchmarks import harness, synthetic
from mmkgc_dgl import ops
from mmkgc_dgl.config import Config, EmbeddingConfig
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.evaluation.ranks import Ranker
from mmkgc_dgl.models import ModelInputs, Scorer
from mmkgc_dgl.models.bilinear import DistMult
from mmkgc_dgl.ops.linear import linear

_STOCK_BATCH = 64


def random_distmult(entities: int, width: int) -> DistMult:
    """Its queries cost next to nothing. Untrained, it has far more near-ties than a real model."""
    inputs = ModelInputs(entities, synthetic.RELATIONS, {}, torch.empty(0, 3))
    return DistMult(inputs, Config(embedding=EmbeddingConfig(width, spread=1.0)))


def _stock_ranks(scorer: Scorer, queries: Queries, known: ops.AnswerLists) -> Tensor:
    """Scores a batch of queries once, masks the known answers, and counts by comparison."""
    ranks = []
    for start in range(0, len(queries), _STOCK_BATCH):
        rows = slice(start, start + _STOCK_BATCH)
        batch = queries[rows]
        vectors = scorer.query(batch.entities, batch.relations)
        scores = torch.addmm(scorer.bias, vectors, scorer.candidates.T)
        owners, targets = batch.answers.pairs()
        true_scores = scores[owners, targets].unsqueeze(1)
        scores[known.select(rows).pairs()] = -torch.inf
        rivals = scores[owners]
        ranks.append(1 + ((rivals > true_scores).sum(1) + (rivals >= true_scores).sum(1)) / 2)
    return torch.cat(ranks)


def _bare_product(vectors: Tensor, candidates: Tensor, rows: int, columns: int) -> None:
    for left, right in itertools.product(vectors.split(rows), candidates.split(columns)):
        linear(left, right)


@torch.no_grad()
def measure(size: float, width: int, options: argparse.Namespace) -> harness.Row:
    """Rank the test triples of some of the entities, a tenth of the graph being test."""
    torch.manual_seed(0)
    entities, triples = round(size * synthetic.ENTITIES), synthetic.triples(size)
    test = triples[: len(triples) // 10]
    # Whole queries, so that they have as many targets each as in a full evaluation.
    share = options.queries / len(Queries.of(test, entities, synthetic.RELATIONS)) * 2
    test = test[(torch.rand(entities) < share)[test[:, 0]]]
    ranker = Ranker({"train": triples, "test": test}, entities, synthetic.RELATIONS)
    model = random_distmult(entities, width).to(options.device)

    queries = Queries.of(test, entities, synthetic.RELATIONS)
    queries = queries[queries.relations < synthetic.RELATIONS].to(options.device)
    known = ranker.known.to(options.device).answers_to(queries.entities, queries.relations)
    scorer = model.scorer()
    vectors = scorer.query(queries.entities, queries.relations)
    # The floor is the best of these tilings, from one that stays in a CPU's cache to a GPU's.
    tilings = [(2048, 1024), (512, 4096), (2048, entities)]
    floors = {str(tile): partial(_bare_product, vectors, model.entities, *tile) for tile in tilings}
    contenders: dict[str, harness.Work] = {
        "ours": partial(ranker.rank, model, "test", "tail"),
        "top10": partial(ops.top_candidates, vectors, model.entities, model.bias, 10, known),
        "stock": partial(_stock_ranks, scorer, queries, known),
    }
    seconds = harness.race(contenders | floors, options.device)
    matmul = min(seconds.pop(name) for name in floors)
    return {
        "entities": entities,
        "width": width,
        "queries": len(queries),
        "targets": int(queries.answers.counts.sum()),
        **seconds,
        "matmul": matmul,
        "ours_over_matmul": seconds["ours"] / matmul,
        "x_stock": seconds["stock"] / seconds["ours"],
        "ours_mb": harness.peak_tensor_bytes(contenders["ours"], options.device) / 1e6,
    }


def main(arguments: list[str] | None = None) -> None:
    """Print seconds for every combination of size and width."""
    parser = harness.parser(__doc__)
    parser.add_argument("--size", nargs="+", type=float, default=[1.0], help="in DRKGs")
    parser.add_argument("--width", nargs="+", type=int, default=[100, 200, 500])
    parser.add_argument("--queries", type=int, default=4096, help="about how many")
    options = parser.parse_args(arguments)
    cases = itertools.product(options.size, options.width)
    harness.report([measure(size, width, options) for size, width in cases], options)


if __name__ == "__main__":
    main()
