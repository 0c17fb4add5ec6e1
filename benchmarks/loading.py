"""Times the way from a synthetic triples file to the first training step, features cached."""

import argparse
import contextlib
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
import pyarrow as pa
import torch
from pyarrow import csv
from torch import Tensor

from benchmarks import harness, synthetic
from mmkgc_dgl import KnowledgeGraph, fit, settings
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.features.cache import cached

_CPU = torch.device("cpu")


class _FirstStepError(Exception):
    """Stops the run where it would start to train."""


def _write_entities(path: Path, entities: int) -> None:
    ids = synthetic.entity_ids(entities)
    smiles = ["CC(=O)Oc1ccccc1C(=O)O"] * round(synthetic.COMPOUND_SHARE * entities)
    texts = [
        f"A sentence or two of the usual length that describe {label} at large" for label in ids
    ]
    frame = pd.DataFrame(
        {"id": ids, "description": texts, "smiles": pd.Series(smiles)}, range(entities)
    )
    frame.to_csv(path, sep="\t", index=False)


def _random_features(
    entities: int, width: int, kind: str, recipe: Any, _: Any
) -> dict[str, Tensor]:
    """Fills the cache with entries of the real sizes, in place of hours of encoding."""
    compounds = round(synthetic.COMPOUND_SHARE * entities)
    stand_ins = {
        "text": lambda: {"vectors": torch.randn(entities, 768)},
        "molecule": lambda: {
            "readable": torch.ones(compounds, dtype=torch.bool),
            "gin": torch.randn(compounds, 300),
        },
        "structure": lambda: {
            "entities": torch.randn(entities, width),
            "relations": torch.randn(2 * synthetic.RELATIONS, width),
        },
    }
    return cached(kind, recipe, stand_ins[kind])


def _start_training(folder: Path, entities: int, preset: str) -> tuple[float, float]:
    """The clock and the peak gigabytes as `fit` reaches its first step."""
    os.environ["MMKGC_CACHE"] = str(folder / "cache")
    fill = partial(
        _random_features, entities, settings.resolve(settings.read_preset(preset)).came.width
    )
    with contextlib.ExitStack() as stack:
        for module in ("features.text", "features.molecules", "training.structure"):
            stack.enter_context(mock.patch(f"mmkgc_dgl.{module}.cached", fill))
        step = "mmkgc_dgl.training.trainer.Trainer.step"
        stack.enter_context(mock.patch(step, side_effect=_FirstStepError))
        stack.enter_context(contextlib.suppress(_FirstStepError))
        options = {"entities": folder / "entities.tsv", "text": {"encoder": folder / "encoder"}}
        fit(folder / "triples.tsv", out=folder / "run", preset=preset, device="cpu", **options)  # type: ignore[arg-type]
    return time.time(), harness.peak_gigabytes(_CPU)


def _read_and_index(folder: Path) -> tuple[float, float]:
    started = time.perf_counter()
    kg = KnowledgeGraph.read(folder / "triples.tsv")
    Queries.of(kg.triples["train"], kg.num_entities, kg.num_relations)
    return time.perf_counter() - started, harness.peak_gigabytes(_CPU)


def _parse(folder: Path) -> float:
    """The floor: pyarrow's own threaded parse, with no checks and no numbering."""
    layout = csv.ReadOptions(autogenerate_column_names=True), csv.ParseOptions(delimiter="\t")
    with pa.memory_map(str(folder / "triples.tsv")) as file:
        return harness.elapsed(partial(csv.read_csv, file, *layout), _CPU)


def measure(size: float, options: argparse.Namespace) -> harness.Row:
    """Each figure comes from a process of its own; that of the first step includes its start."""
    entities = round(size * synthetic.ENTITIES)
    row: harness.Row = {"entities": entities, "rows": round(size * synthetic.TRIPLES)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        harness.in_new_process(synthetic.write_table, folder / "triples.tsv", size)
        row["parse_s"] = harness.in_new_process(_parse, folder)
        row["read_index_s"], row["read_index_gb"] = harness.in_new_process(_read_and_index, folder)
        if size <= options.train_up_to:
            _write_entities(folder / "entities.tsv", entities)
            (folder / "encoder").mkdir()
            start = partial(
                harness.in_new_process, _start_training, folder, entities, options.preset
            )
            start()  # fills the cache
            started = time.time()
            reached, peak = start()
            row |= {"first_step_s": reached - started, "first_step_gb": peak}
    return row


def main(arguments: list[str] | None = None) -> None:
    """Print seconds and peak gigabytes for each size."""
    parser = harness.parser(__doc__)
    parser.add_argument("--size", nargs="+", type=float, default=[1.0], help="in DRKGs")
    parser.add_argument("--train-up-to", type=float, default=1.0, help="larger sizes are only read")
    parser.add_argument("--preset", default="came-drkg")
    options = parser.parse_args(arguments)
    harness.report([measure(size, options) for size in options.size], options)


if __name__ == "__main__":
    main()
