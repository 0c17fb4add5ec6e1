"""Times CompGCN's aggregation against DGL's `u_mul_e`, and measures a full-graph training step."""

import argparse
from functools import partial

import torch
from torch import Tensor

from benchmarks import harness, synthetic
from mmkgc_dgl import KnowledgeGraph, settings
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.dgl_import import dgl
from mmkgc_dgl.models import MODELS, ModelInputs
from mmkgc_dgl.nn.aggregation import RelationalSum
from mmkgc_dgl.training.trainer import Trainer

_TRAIN_TRIPLES = 4_700_000


def contenders(kg: KnowledgeGraph, width: int) -> dict[str, harness.Work]:
    """Each sums `x[source] * relation` over the train edges and their inverses, and goes back."""
    heads, relations, tails = kg.triples["train"].T
    sources, targets = torch.cat([heads, tails]), torch.cat([tails, heads])
    kinds, count = torch.cat([relations, relations + kg.num_relations]), kg.num_entities
    inputs = [torch.randn(rows, width).requires_grad_() for rows in (count, 2 * kg.num_relations)]
    incoming = torch.randn(count, width)
    graph = dgl.graph((sources, targets), num_nodes=count)

    def built_in(x: Tensor, factors: Tensor) -> Tensor:
        with graph.local_scope():
            graph.ndata["x"], graph.edata["r"] = x, factors.index_select(0, kinds)
            graph.update_all(dgl.function.u_mul_e("x", "r", "m"), dgl.function.sum("m", "x"))
            return graph.ndata["x"]

    def both_ways(total: RelationalSum) -> tuple[Tensor, ...]:
        out = total(*inputs)
        return out, *torch.autograd.grad(out, inputs, incoming)

    ours = RelationalSum(sources, kinds, targets, (count, count), torch.device("cpu"))
    return {"ours": partial(both_ways, ours), "u_mul_e": partial(both_ways, built_in)}  # type: ignore[arg-type]


def full_graph_step(degrees: str, options: argparse.Namespace) -> tuple[float, float]:
    """The seconds and the process's peak gigabytes, on a synthetic graph of DRKG's size."""
    sizes = synthetic.ENTITIES, synthetic.RELATIONS
    if degrees == "long_tailed":
        train = synthetic.triples(1.0, _TRAIN_TRIPLES)
    else:  # the worst case: hardly any two edges share a node and a relation
        columns = [torch.randint(size, (_TRAIN_TRIPLES,)) for size in (*sizes, sizes[0])]
        train = torch.stack(columns, dim=1)
    config = settings.resolve({"model": "compgcn", "embedding": {"width": options.width}})
    model = MODELS["compgcn"](ModelInputs(*sizes, {}, train), config).to(options.device)
    trainer = Trainer(model, Queries.of(train, *sizes), config.training)
    run = partial(trainer.run, 2, config.training.learning_rate, degrees)
    run()
    return harness.elapsed(run, options.device) / 2, harness.peak_gigabytes(options.device)


def main(arguments: list[str] | None = None) -> None:
    """Print seconds, forward and backward, and peak gigabytes."""
    parser = harness.parser(__doc__)
    parser.add_argument("--data", default="demo")
    parser.add_argument("--width", type=int, default=200)
    options = parser.parse_args(arguments)
    works = contenders(KnowledgeGraph.read(options.data), options.width)
    row = harness.race(works, torch.device("cpu"))
    row["x_u_mul_e"] = row["u_mul_e"] / row["ours"]
    for degrees in ("long_tailed", "uniform"):
        figures = harness.in_new_process(full_graph_step, degrees, options)
        row[f"{degrees}_step"], row[f"{degrees}_peak_gb"] = figures
    harness.report([row], options)


if __name__ == "__main__":
    main()
