"""Times one CamE training step at the paper's DRKG shape, on a synthetic graph.

Every contender trains the same model on the same batches, in a process of its own.
"""

import argparse
import contextlib
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks import harness, synthetic
from benchmarks.stock import sdpa_attention, stock_ops
from mmkgc_dgl import ops, settings
from mmkgc_dgl.config import Config
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.models import ModelInputs
from mmkgc_dgl.models.came import CamE
from mmkgc_dgl.nn import ConvBranch
from mmkgc_dgl.nn.linear import Linear
from mmkgc_dgl.ops.linear import linear
from mmkgc_dgl.ops.steady import steady_cpu
from mmkgc_dgl.training.trainer import Trainer

Step = Callable[[Tensor], object]
TRAIN_SHARE = 0.8
# A GPU's warm-up covers the capture of its graph.
WARM_UP_STEPS = {"cpu": 2, "cuda": 6}
TIMED_STEPS = {"cpu": 5, "cuda": 50}


def _model(config: Config, options: argparse.Namespace) -> CamE:
    entities = round(options.size * synthetic.ENTITIES)
    inputs = ModelInputs(
        entities,
        synthetic.RELATIONS,
        synthetic.features(entities),
        torch.empty(0, 3, dtype=torch.long),
    )
    return CamE(inputs, config).to(options.device)


@contextlib.contextmanager
def _ours(
    config: Config, queries: Queries, options: argparse.Namespace, late: bool = False
) -> Iterator[Step]:
    trainer = Trainer(_model(config, options), queries, config.training)
    if late:  # what Adam's moments come to where a gradient has long been zero
        for name, moment in trainer.optimiser.state().items():
            if not name.endswith("step"):
                moment.fill_(1e-40)
    with steady_cpu(options.device):
        yield trainer.step


@contextlib.contextmanager
def _stock(
    attend: Callable[..., Tensor],
    compiled: bool,
    config: Config,
    queries: Queries,
    options: argparse.Namespace,
) -> Iterator[Step]:
    """Dense labels, torch's loss and fused Adam; on a GPU, in bf16 autocast as ours is."""
    tuned = steady_cpu(options.device) if options.tune_baselines else contextlib.nullcontext()
    with stock_ops(attend), tuned:
        model, queries = _model(config, options), queries.to(options.device)
        optimiser = torch.optim.Adam(model.parameters(), fused=True)
        on_gpu = options.device.type == "cuda"

        def loss_of(entities: Tensor, relations: Tensor, labels: Tensor) -> Tensor:
            with torch.autocast(options.device.type, torch.bfloat16, enabled=on_gpu):
                scorer = model.scorer()
                scores = functional.linear(
                    scorer.query(entities, relations), scorer.candidates, scorer.bias
                )
                return functional.binary_cross_entropy_with_logits(scores, labels)

        if compiled:  # a count of distinct heads would break the graph
            model._distinct = lambda x: (x, torch.arange(len(x), device=x.device))  # type: ignore
            mode = "reduce-overhead" if on_gpu else None
            loss_of = torch.compile(loss_of, fullgraph=True, mode=mode)

        def step(numbers: Tensor) -> None:
            batch = queries[numbers]
            labels = model.bias.new_zeros(len(batch), len(model.bias))
            labels[batch.answers.pairs()] = 1
            optimiser.zero_grad()
            loss_of(batch.entities, batch.relations, labels).backward()
            optimiser.step()

        yield step


def product_shapes(model: CamE, batch: int) -> list[tuple[int, int, int]]:
    """The rows, inner size and columns of each forward product, with a convolution as one."""
    shapes = [(batch, model.shape.width, len(model.bias))]
    for module in model.modules():
        if isinstance(module, Linear):
            shapes.append((batch, module.weight.shape[1], module.weight.shape[0]))
        elif isinstance(module, ConvBranch):
            for group in module.groups:
                filters = group.get_parameter("filters")
                pixels = group.get_parameter("project.weight").shape[1] // len(filters)
                shapes.append((batch * pixels, filters[0].numel(), len(filters)))
    return shapes


@contextlib.contextmanager
def _matmul(config: Config, queries: Queries, options: argparse.Namespace) -> Iterator[Step]:
    """Each product and the two of its backward pass, by the product that ours uses.

    The operands lie ready in the layout that the product likes best, and memory is reused.
    """
    batch = config.training.batch_size_for(len(queries))
    with mock.patch("mmkgc_dgl.nn.conv_branch._FILTERS_PER_GROUP", config.came.filters):
        shapes = product_shapes(_model(config, options), batch)  # whole products are faster
    dtype = torch.bfloat16 if options.device.type == "cuda" else torch.float32
    random = partial(torch.randn, dtype=dtype, device=options.device)
    with steady_cpu(options.device):
        operands = []
        for m, k, n in shapes:
            for rows, inner, columns in ((m, k, n), (m, n, k), (n, m, k)):
                left, right = random(rows, inner), random(columns, inner)
                turned = right.T.contiguous().T
                layouts = [(left, right), (left, turned), (right, left)]
                works = {str(i): partial(linear, *pair) for i, pair in enumerate(layouts)}
                seconds = harness.race(works, options.device, rounds=2, turn=0)
                operands.append(layouts[int(min(seconds, key=seconds.__getitem__))])

        def step(_: Tensor) -> None:
            for pair in operands:
                linear(*pair)

        yield step


CONTENDERS: dict[str, Callable[..., Any]] = {
    "ours": _ours,
    "matmul": _matmul,
    "denormal": partial(_ours, late=True),
    "eager": partial(_stock, ops.outer_attention_reference, False),
    "sdpa": partial(_stock, sdpa_attention, False),
    "sdpa_compiled": partial(_stock, sdpa_attention, True),
}


def measure(name: str, options: argparse.Namespace) -> tuple[float, float]:
    """One contender's median seconds a step, and the peak gigabytes of its process or GPU."""
    torch.manual_seed(0)
    config = settings.resolve(settings.read_preset(options.preset))
    entities = round(options.size * synthetic.ENTITIES)
    count = round(TRAIN_SHARE * options.size * synthetic.TRIPLES)
    queries = Queries.of(synthetic.triples(options.size, count), entities, synthetic.RELATIONS)
    warm_up, timed = WARM_UP_STEPS[options.device.type], TIMED_STEPS[options.device.type]
    batch_size = config.training.batch_size_for(len(queries))
    batches = torch.randint(len(queries), (warm_up + timed, batch_size))
    with CONTENDERS[name](config, queries, options) as step:
        works = [partial(step, batch) for batch in batches.to(options.device)]
        seconds = [harness.elapsed(work, options.device) for work in works]
    return statistics.median(seconds[warm_up:]), harness.peak_gigabytes(options.device)


def main(arguments: list[str] | None = None) -> None:
    """Print the seconds of each contender; `stock` is the faster SDPA version."""
    parser = harness.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--size", type=float, default=1.0, help="the graph's, in DRKGs")
    parser.add_argument("--preset", default="came-drkg")
    parser.add_argument(
        "--tune-baselines",
        action="store_true",
        help="also give the baselines this library's malloc and denormal settings",
    )
    options = parser.parse_args(arguments)
    results = {name: harness.in_new_process(measure, name, options) for name in options.only}

    row: harness.Row = {name: seconds for name, (seconds, _) in results.items()}
    if stock := [row[name] for name in row if name.startswith("sdpa")]:
        row["stock"] = min(stock)
    for name, (_, peak) in results.items():
        if name not in ("matmul", "denormal"):
            row["peak_gb" if name == "ours" else f"{name}_peak_gb"] = peak
    harness.report([row], options)


if __name__ == "__main__":
    main()
