"""The studies of how well each variant ranks."""

from collections.abc import Iterator
from functools import partial
from typing import cast

from mmkgc_dgl.evaluation.metrics import Metrics, summarise_types
from mmkgc_dgl.evaluation.ranks import Ranker, Side
from mmkgc_dgl.inference.run import load
from mmkgc_dgl.runs.folder import read_run
from mmkgc_dgl.studies import plots, variants
from mmkgc_dgl.studies.lab import Lab, Row, Trial, Variant
from mmkgc_dgl.studies.results import Results, over_seeds

_METRICS = ("mrr", "mr", "hits@1", "hits@3", "hits@10")


def models(lab: Lab) -> Results:
    """Valid and test metrics of each model."""
    return _compare(lab, variants.models(lab, lab.request.models))


def ablations(lab: Lab) -> Results:
    """Valid and test metrics of each ablation."""
    return _compare(lab, variants.ablations(lab, lab.request.ablations))


def sweep(lab: Lab) -> Results:
    """Valid and test metrics at each value of each setting."""
    rows = lab.measure(variants.sweep(lab, lab.request.sweep), partial(_overall, lab))
    table = over_seeds(rows, "setting", "value")
    return Results(rows, table, partial(plots.sweep, table))


def types(lab: Lab) -> Results:
    """Test metrics of each model, on the triples between each two types of entity."""
    kg, side = lab.kg, cast(Side, lab.request.side)
    ranker = Ranker(kg.triples, kg.num_entities, kg.num_relations)

    def by_types(trial: Trial) -> Iterator[Row]:
        ranks = ranker.rank(load(trial.folder, trial.config.device).model, "test", side)
        for pair, metrics in summarise_types(ranks, kg.vocabulary.type_rows).items():
            yield {"types": " - ".join(pair), "ranks": metrics["count"], **_row("test", metrics)}

    rows = lab.measure(variants.models(lab, lab.request.models), by_types)
    table = over_seeds(rows, "types", "ranks", "variant")
    table = table.sort_values(["ranks", "types"], ascending=[False, True], ignore_index=True)
    return Results(rows, table, partial(plots.types, table))


def _compare(lab: Lab, compared: list[Variant]) -> Results:
    rows = lab.measure(compared, partial(_overall, lab))
    table = over_seeds(rows, "variant")
    return Results(rows, table, partial(plots.metrics, table))


def _overall(lab: Lab, trial: Trial) -> list[Row]:
    if (side := cast(Side, lab.request.side)) == "both":
        metrics = read_run(trial.folder)[1].metrics
    else:
        run = load(trial.folder, trial.config.device)
        metrics = {part: run.evaluate(part, side) for part in ("valid", "test")}
    return [_row("valid", metrics["valid"]) | _row("test", metrics["test"])]


def _row(part: str, metrics: Metrics) -> Row:
    return {f"{part}_{name}": metrics[name] for name in _METRICS}
