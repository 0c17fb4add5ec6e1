"""From a request to a study's table and files."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from mmkgc_dgl import settings
from mmkgc_dgl.data.graph import KnowledgeGraph
from mmkgc_dgl.notices import log
from mmkgc_dgl.pipeline import graph_argument
from mmkgc_dgl.studies import accuracy, timing
from mmkgc_dgl.studies.diamonds import diamonds
from mmkgc_dgl.studies.lab import Lab
from mmkgc_dgl.studies.request import Request
from mmkgc_dgl.studies.results import Results

_STUDIES: dict[str, Callable[[Lab], Results]] = {
    "models": accuracy.models,
    "ablations": accuracy.ablations,
    "sweep": accuracy.sweep,
    "types": accuracy.types,
    "convergence": timing.convergence,
    "scaling": timing.scaling,
    "diamonds": diamonds,
}


def run_study(
    kind: str,
    kg: KnowledgeGraph | str | Path | None = None,
    *,
    out: str | Path,
    preset: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Train those runs of a study that `out` lacks, write its CSVs and plot, and return its table.

    Args:
        kind: models, ablations, sweep, types, convergence, scaling or diamonds.
        kg: A graph, or the name, folder or file to read one from; by default `demo`.
        out: The folder. Studies that share it share their runs.
        preset: Settings to start from.
        **options: `seeds`, `jobs`, `models`, `ablations`, `fractions` and `side`, as for the
            command; `sweep={"came.heads": [1, 2]}`; and fields of `Config`, as for `fit`.
    """
    graph, source = graph_argument(kg, options)
    own = {x.name: options.pop(x.name) for x in fields(Request) if x.name in options}
    layers = [settings.read_preset(preset), source, options]
    return conduct(Request(kind, out, **own), layers, graph)


def conduct(
    request: Request, layers: list[settings.Settings], kg: KnowledgeGraph | None = None
) -> pd.DataFrame:
    """`run_study`, for layers of settings, of which the last is the options given one by one."""
    lab = Lab(request, layers, kg)
    results = _STUDIES[request.kind](lab)
    results.write(lab.out, request.kind)
    log.info(f"saved {request.kind}.csv, {request.kind}-runs.csv and the plot in {lab.out}")
    return results.table
