"""From a config to a finished run. The only place that wires the parts together."""

import math
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from mmkgc_dgl import settings
from mmkgc_dgl.config import Config
from mmkgc_dgl.data.graph import KnowledgeGraph
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.data.splits import count_linked_in_train
from mmkgc_dgl.devices import choose_device
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.evaluation.metrics import Metrics, summarise
from mmkgc_dgl.evaluation.ranks import Ranker
from mmkgc_dgl.features.modalities import choose_modalities, compute_features
from mmkgc_dgl.features.node_fields import node_feature
from mmkgc_dgl.features.vectors import VectorSource
from mmkgc_dgl.inference.run import Run
from mmkgc_dgl.models import MODELS, LinkModel, ModelInputs
from mmkgc_dgl.models.came import CamE
from mmkgc_dgl.notices import log
from mmkgc_dgl.ops import native
from mmkgc_dgl.runs.folder import RunInputs, RunResults, check_destination, write_run
from mmkgc_dgl.seeding import seeded
from mmkgc_dgl.training.checkpoint import Checkpoint, saved_settings
from mmkgc_dgl.training.loop import Progress, cpu_weights, record_of, train
from mmkgc_dgl.training.objectives import starting_bias
from mmkgc_dgl.training.structure import pretrained_structure
from mmkgc_dgl.training.trainer import Trainer
from mmkgc_dgl.training.votes import add_votes


def fit(
    kg: KnowledgeGraph | str | Path | None = None,
    *,
    out: str | Path | None = None,
    preset: str | None = None,
    vectors: Mapping[str, VectorSource] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Run:
    """Train a model, and evaluate its best weights on valid and test.

    Args:
        kg: A graph, or the name, folder or file to read one from; by default `demo`.
        out: The run folder. Without one, nothing is saved.
        preset: Settings to start from.
        vectors: Your own modalities by name: each a file, a frame indexed by id, or a mapping.
        resume: Continue from the checkpoint in `out`, if it has one, with its settings.
        overwrite: Replace the run in `out`.
        **options: Fields of `Config`, with a dict for a section: `epochs=20, came={"heads": 3}`.
    """
    graph, source = graph_argument(kg, options)
    if not isinstance(vectors, Mapping | None):
        raise InputError("vectors maps the name of each modality to its file, frame or mapping")
    supplied = {name.lower(): source for name, source in (vectors or {}).items()}
    files = {name: path for name, path in supplied.items() if isinstance(path, str | os.PathLike)}
    config = settings.resolve(
        saved_settings(out) if resume and out else {},
        settings.read_preset(preset),
        {**options, "vectors": files or None},
        source,
    )
    return run_config(config, out, resume, overwrite, graph, supplied)


def graph_argument(
    kg: KnowledgeGraph | str | Path | None, options: dict[str, Any]
) -> tuple[KnowledgeGraph | None, settings.Settings]:
    """The caller's graph if it is already built, and the settings that say where it comes from.

    A `torch.device` among the options becomes its name.
    """
    if "data" in options or not isinstance(kg, KnowledgeGraph | str | os.PathLike | None):
        raise InputError("give a KnowledgeGraph or a path as kg; for a frame, see its from_frame")
    if "device" in options:
        options["device"] = str(options["device"])
    if not isinstance(kg, KnowledgeGraph):
        return None, {"data": kg}
    if reading := {"entities", "split"} & set(options):
        raise InputError(f"give {reading.pop()} to KnowledgeGraph: this graph is already built")
    return kg, kg.origin


def run_config(
    config: Config,
    out: str | Path | None,
    resume: bool = False,
    overwrite: bool = False,
    kg: KnowledgeGraph | None = None,
    vectors: Mapping[str, VectorSource] | None = None,
) -> Run:
    """`fit`, for a config that is already resolved. `kg` and `vectors` stand in for its files."""
    folder = None if out is None else Path(out).expanduser()
    if folder is not None:
        check_destination(folder, resume, overwrite)
    elif resume:
        raise InputError("resume needs the run's folder as out")
    device = choose_device(config.device)
    kg = kg or KnowledgeGraph.read(config.data, config.entities, config.split)
    log.info(f"{config.data}: {kg}")
    log.info(f"device: {device}; backend: {native.describe_backend(device)}")
    inputs = gather_inputs(kg, config, {**config.vectors, **(vectors or {})}, device)
    ranker = Ranker(kg.triples, kg.num_entities, kg.num_relations)
    trainer = build_trainer(inputs.for_model(), inputs.config, device)

    progress, checkpoint = Progress(), None
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        checkpoint = Checkpoint(folder, inputs)
        if resume and checkpoint.path.exists():
            progress = checkpoint.restore(trainer)
            log.info(f"resuming after epoch {progress.epoch}")
    resumed_from_epoch = progress.epoch

    def evaluate(model: LinkModel, part: str = "valid") -> Metrics:
        return summarise(ranker.rank(model, part), kg.vocabulary.relations)

    def save() -> None:
        if checkpoint is not None:
            checkpoint.save(trainer, progress)

    model: LinkModel = trainer.model
    train(trainer, progress, config.epochs, config.seed, partial(evaluate, model), save)
    valid, best = evaluate(model), progress.best(config.training.select_by)
    history = progress.history
    if config.votes.shortlist:
        started = time.perf_counter()
        model, valid = _with_votes_if_better(model, valid, inputs, best["epoch"], evaluate)
        record = record_of(best["epoch"], best["loss"], time.perf_counter() - started, valid)
        history = [*history, {**record, "stage": "votes"}]
    metrics = {
        "valid": valid,
        "test": evaluate(model, "test"),
        "modalities": inputs.config.modalities,
        "backend": "native" if native.serves(device) else "reference",
        "votes": model is not trainer.model,
        "best_epoch": best["epoch"],
        "resumed_from_epoch": resumed_from_epoch,
    }
    weights = progress.best_weights if model is trainer.model else cpu_weights(model)
    results = RunResults(weights, metrics, history)
    if folder is not None:
        write_run(folder, inputs, results)
        log.info(f"saved the run in {folder}")
    return Run(model, inputs, results, folder)


def gather_inputs(
    kg: KnowledgeGraph, config: Config, vectors: Mapping[str, VectorSource], device: torch.device
) -> RunInputs:
    """Settle the modalities and compute their features."""
    entities = kg.vocabulary.entities
    wanted, model = config.modalities, MODELS[config.model]
    if not model.takes_features:
        if wanted not in (None, ["structure"]) or vectors:
            raise InputError(f"{config.model} uses only the structure; leave out other modalities")
        wanted = ["structure"]
    if model is not CamE and wanted is not None and "structure" not in wanted:
        raise InputError(f"{config.model} needs structure among its modalities")
    config = choose_modalities(entities, config, wanted, [*kg.node_vectors, *vectors])
    # Settled here, so that the saved config has it, and a pilot's smaller graph gets the same.
    config = replace(config, came=config.came.sized_for(len(entities), len(kg.triples["train"])))
    of_nodes = {
        name: node_feature(kg.vocabulary, name, by_type)
        for name, by_type in kg.node_vectors.items()
        if name in (config.modalities or [])
    }
    supplied = {**of_nodes, **vectors}
    features, encoders = compute_features(entities, config, supplied, device, kg.image_folder)
    return RunInputs(config, kg.vocabulary, kg.triples, features, encoders)


def build_trainer(inputs: ModelInputs, config: Config, device: torch.device) -> Trainer:
    """A new model, ready for its first step. CamE's tables may start from a graph encoder's."""
    queries = Queries.of(inputs.train, inputs.num_entities, inputs.num_relations)
    with seeded(config.seed):
        model = MODELS[config.model](inputs, config)
    if isinstance(model, CamE) and config.uses_structure and config.structure.steps:
        model.start_from(**pretrained_structure(inputs, queries, config, device))
    torch.nn.init.constant_(
        model.bias, starting_bias(queries, inputs.num_entities, config.training)
    )
    return Trainer(model.to(device), queries, config.training)


def _with_votes_if_better(
    model: LinkModel,
    valid: Metrics,
    inputs: RunInputs,
    best_epoch: int,
    evaluate: Callable[[LinkModel], Metrics],
) -> tuple[LinkModel, Metrics]:
    config, metric = inputs.config, inputs.config.training.select_by
    train_pilot = partial(_train_pilot, config, best_epoch, model.device)
    # Triples are hidden as valid's were, or the votes would be weighed for another task.
    by_pairs = not count_linked_in_train(inputs.triples["train"], inputs.triples["valid"])
    voted = add_votes(model, inputs.for_model(), config, train_pilot, by_pairs)
    with_votes = evaluate(voted)
    is_kept = config.votes.always or with_votes[metric] >= valid[metric]
    log.info(
        f"votes: valid {metric} {valid[metric]:.4f} without, {with_votes[metric]:.4f} with; "
        + ("kept" if is_kept else "left out")
    )
    return (voted, with_votes) if is_kept else (model, valid)


def _train_pilot(
    config: Config, best_epoch: int, device: torch.device, inputs: ModelInputs
) -> LinkModel:
    trainer = build_trainer(inputs, config, device)
    epochs = math.ceil(config.votes.pilot_share * best_epoch)
    for epoch in range(1, epochs + 1):
        loss = trainer.run_epoch(epoch, config.seed, f"pilot, epoch {epoch}/{epochs}")
    log.info(f"votes: a pilot on {len(inputs.train):,} triples, to epoch {epochs}; loss {loss:.4g}")
    return trainer.model
