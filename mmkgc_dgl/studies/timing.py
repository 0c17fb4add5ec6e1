"""The studies of how long each variant takes."""

import math
import timeit
from collections.abc import Iterator
from functools import partial

import torch

from mmkgc_dgl.data import heterographs
from mmkgc_dgl.data.graph import KnowledgeGraph
from mmkgc_dgl.data.vocabulary import Vocabulary
from mmkgc_dgl.inference.run import load
from mmkgc_dgl.notices import log
from mmkgc_dgl.runs.folder import read_run
from mmkgc_dgl.studies import plots, variants
from mmkgc_dgl.studies.lab import CONTENDED, Lab, Row, Trial, Variant
from mmkgc_dgl.studies.results import Results, over_seeds

_FRACTIONS = (0.25, 0.5, 0.75, 1.0)
_TIMED_EPOCHS = 3
# A run's times include its validation, so a timed run gets next to none.
_VALID_TRIPLES = 8


def convergence(lab: Lab) -> Results:
    """Each run's valid MRR at each validation, and when it reached its best."""
    request, groups = lab.request, {}
    if request.models or not request.ablations:
        groups["models"] = variants.models(lab, request.models)
    if request.ablations or not request.models:
        groups["ablations"] = variants.ablations(lab, request.ablations)
    compared = [
        x._replace(labels={"group": name, **x.labels}) for name in groups for x in groups[name]
    ]
    rows = lab.measure(compared, _history)
    if slowed := rows.loc[rows["contended"], "run"].nunique():
        log.warning(
            f"{slowed} of these runs were trained under --jobs, so their times are too long; "
            "they are marked as contended. For fair times, use a new folder"
        )

    keys = ["group", "variant"]
    best = rows.loc[rows.groupby([*keys, "seed"], sort=False)["valid_mrr"].idxmax()]
    best["contended"] = best.groupby(keys)["contended"].transform("any")
    best = best.rename(columns={"epoch": "best_epoch", "seconds": "seconds_to_best"})
    return Results(rows, over_seeds(best, *keys, "contended"), partial(plots.convergence, rows))


def _history(trial: Trial) -> Iterator[Row]:
    seconds, contended = 0.0, (trial.folder / CONTENDED).exists()
    for record in read_run(trial.folder)[1].history:
        seconds += record["seconds"]
        point = {"epoch": record["epoch"], "seconds": seconds, "valid_mrr": record["mrr"]}
        yield {**point, "contended": contended}


def scaling(lab: Lab) -> Results:
    """The time of an epoch and of the test, for each ablation on each fraction of the graph."""
    epochs = lab.layers[-1].get("epochs", _TIMED_EPOCHS)  # not a preset's, which are hundreds
    brief = {"epochs": epochs, "training.validate_every": epochs}
    brief |= {"votes.pilots": 1, "votes.always": True}  # so few valid triples cannot judge them
    ablations, compared = variants.ablations(lab, lab.request.ablations, brief), []
    # The largest first, on which the warm-up of the process weighs least.
    for fraction in sorted(set(lab.request.fractions or _FRACTIONS), reverse=True):
        kg = subgraph(lab.kg, fraction)
        size = {
            "fraction": fraction,
            "entities": kg.num_entities,
            "triples": len(kg.triples["train"]),
        }
        compared += [Variant(x.labels | size, x.config, kg) for x in ablations]
    rows = lab.measure(compared, _times).sort_values("fraction", kind="stable")
    table = over_seeds(rows, *compared[0].labels)
    return Results(rows, table, partial(plots.scaling, table))


def _times(trial: Trial) -> list[Row]:
    run = load(trial.folder, trial.config.device)
    epoch = run.history[0]["seconds"] / run.history[0]["epoch"]
    test = min(timeit.repeat(partial(run.evaluate, "test"), repeat=2, number=1))
    return [{"epoch_seconds": epoch, "test_seconds": test}]


def subgraph(kg: KnowledgeGraph, fraction: float) -> KnowledgeGraph:
    """A fraction of train and test, and the entities in it. Each holds all smaller fractions."""
    generator, triples = torch.Generator().manual_seed(0), {}
    for part, rows in kg.triples.items():
        count = _VALID_TRIPLES if part == "valid" else math.ceil(fraction * len(rows))
        triples[part] = rows[torch.randperm(len(rows), generator=generator)[:count].sort().values]
    kept = torch.zeros(kg.num_entities, dtype=torch.bool)
    kept[torch.cat(list(triples.values()))[:, [0, 2]]] = True
    for rows in triples.values():
        rows[:, [0, 2]] = kept.cumsum(0)[rows[:, [0, 2]]] - 1

    entities = kg.vocabulary.entities[kept.numpy()].reset_index(drop=True)
    vocabulary = Vocabulary(entities, kg.vocabulary.relations)
    smaller = KnowledgeGraph(
        vocabulary, triples, heterographs.build(vocabulary, triples), kg.origin
    )
    smaller.image_folder = kg.image_folder
    masks = {name: kept[rows.start : rows.stop] for name, rows in kg.vocabulary.type_rows.items()}
    for modality, by_type in kg.node_vectors.items():
        smaller.node_vectors[modality] = {name: x[masks[name]] for name, x in by_type.items()}
    return smaller
