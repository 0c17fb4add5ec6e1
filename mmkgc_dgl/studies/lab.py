"""Turns variants into finished runs, in folders named after what they were trained from."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import pandas as pd
import torch
from filelock import FileLock

from mmkgc_dgl import settings
from mmkgc_dgl.config import Config
from mmkgc_dgl.data.graph import KnowledgeGraph
from mmkgc_dgl.devices import choose_device
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.features.cache import digest
from mmkgc_dgl.features.images import images_digest, list_images
from mmkgc_dgl.features.modalities import choose_modalities
from mmkgc_dgl.models import MODELS
from mmkgc_dgl.notices import log
from mmkgc_dgl.pipeline import gather_inputs, run_config
from mmkgc_dgl.runs.folder import MANIFEST
from mmkgc_dgl.studies.request import Request

Row = dict[str, Any]
# In the folder of a run of which any part was trained beside another, so that its times are long.
CONTENDED = ".contended"


class Variant(NamedTuple):
    """Settings and their graph. `labels` are the first columns of its rows."""

    labels: Row
    config: Config
    kg: KnowledgeGraph

    @property
    def name(self) -> str:
        """For messages."""
        return ", ".join(map(str, self.labels.values()))


class Trial(NamedTuple):
    """A variant at one seed, and its run's folder."""

    variant: Variant
    config: Config
    folder: Path

    @property
    def name(self) -> str:
        """For messages."""
        return f"{self.variant.name}, seed {self.config.seed}"

    @property
    def is_finished(self) -> bool:
        """Whether the folder holds the whole run."""
        return (self.folder / MANIFEST).is_file()


class Lab:
    """The settings that a study starts from, and the runs in its folder.

    Attributes:
        layers: The user's settings, unresolved, because each model has its own defaults.
        config: Those, resolved.
        kg: Their graph.
        modalities: Those that `config` uses on it.
        seeds: Of each variant.
    """

    def __init__(
        self, request: Request, layers: list[settings.Settings], kg: KnowledgeGraph | None = None
    ) -> None:
        self.request, self.layers, self.out = request, layers, Path(request.out).expanduser()
        if self.out.exists() and not self.out.is_dir():
            raise InputError(f"{self.out}: is a file, not a folder")
        self.config = config = settings.resolve(*layers)
        self.seeds = range(config.seed, config.seed + request.num_seeds)
        self._graphs = {} if kg is None else {_source(config): kg}
        self._may_read = kg is None
        _, settled, self.kg = self.variant({}, *layers)
        self.modalities = list(settled.modalities or [])

    def variant(self, labels: Row, *layers: settings.Settings) -> Variant:
        """Resolve the layers, and spell out what they leave open, so that equal runs look equal."""
        config = settings.resolve(*layers)
        if (source := _source(config)) not in self._graphs:
            if not self._may_read:
                raise InputError("to vary the data or its split, give its path instead of a graph")
            self._graphs[source] = KnowledgeGraph.read(config.data, config.entities, config.split)
        kg = self._graphs[source]
        wanted = config.modalities if MODELS[config.model].takes_features else ["structure"]
        supplied = [*kg.node_vectors, *config.vectors]
        config = choose_modalities(kg.vocabulary.entities, config, wanted, supplied)
        modalities = config.modalities or []
        config = replace(
            config,
            vectors={name: file for name, file in config.vectors.items() if name in modalities},
            shuffle_features=config.shuffle_features and modalities != ["structure"],
        )
        return Variant(labels, config, kg)

    def measure(
        self, variants: list[Variant], rows_of: Callable[[Trial], Iterable[Row]]
    ) -> pd.DataFrame:
        """Train what the folder lacks of each variant and seed, and gather their rows."""
        trials = [trial for variant in variants for trial in self._trials(variant)]
        pending = {trial.folder: trial for trial in trials if not trial.is_finished}
        count = len({trial.folder for trial in trials})
        log.info(f"{self.request.kind}: {count} runs, of which {len(pending)} are left to train")
        # Bad features stop the study before it trains, and jobs find the good ones in the cache.
        for _, config, kg in {x.variant.name: x.variant for x in pending.values()}.values():
            gather_inputs(kg, config, config.vectors, choose_device(config.device))
        _train_all(list(pending.values()), self.request.jobs)
        return pd.DataFrame(
            {**trial.variant.labels, "seed": trial.config.seed, **row, "run": trial.folder.name}
            for trial in trials
            for row in rows_of(trial)
        )

    def _trials(self, variant: Variant) -> Iterable[Trial]:
        key = _key(variant)
        for seed in self.seeds:
            folder = self.out.absolute() / "runs" / f"{variant.config.model}-{key}-seed{seed}"
            yield Trial(variant, replace(variant.config, seed=seed), folder)


def _source(config: Config) -> str:
    return repr([config.data, config.entities, config.split])


def _key(variant: Variant) -> str:
    """A hash of all that decides a run but its seed. Files count by content, so they may move."""
    _, config, kg = variant
    recipe = settings.dotted(asdict(config))
    named = ["text.encoder", "molecule.gin", *(f"vectors.{name}" for name in config.vectors)]
    if "image" in set(config.modalities or []) - {*config.vectors, *kg.node_vectors}:
        named.append("image.encoder")
        images = list_images(kg.vocabulary.entities, kg.image_folder, config.image)
        recipe["image.root"] = images_digest(images)
    else:  # so that a sweep of these settings shares the runs that use no image
        recipe = {name: recipe[name] for name in recipe if not name.startswith("image.")}
    for name in named:
        path = Path(recipe[name]).expanduser()
        files = sorted(file for file in [path, *path.glob("[!.]*")] if file.is_file())
        recipe[name] = files or recipe[name]
    recipe |= {
        "seed": None,
        "device": choose_device(config.device).type,
        "data": [kg.triples, kg.vocabulary.relations, kg.node_vectors],
        "entities": kg.vocabulary.attributes(),
    }
    return digest(sorted(recipe.items()))[:12]


def _train_all(trials: list[Trial], jobs: int) -> None:
    jobs = max(min(jobs, len(trials)), 1)
    threads = max(torch.get_num_threads() // jobs, 1)
    with joblib.parallel_config("loky", inner_max_num_threads=threads):
        pool = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        names = pool(joblib.delayed(_train)(trial, jobs > 1) for trial in trials)
        for done, name in enumerate(names, start=1):
            log.info(f"finished {done} of {len(trials)}: {name}")


def _train(trial: Trial, is_job: bool) -> str:
    if is_job:  # in a process of its own, whose lines would mingle with the others'
        log.setLevel(logging.WARNING)
    log.info(f"training {trial.name}")
    trial.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(trial.folder / ".lock"):  # another study may be training this very run
        if not trial.is_finished:
            if is_job:
                (trial.folder / CONTENDED).touch()
            try:
                run_config(trial.config, trial.folder, resume=True, kg=trial.variant.kg)
            except InputError as error:
                raise InputError(f"{trial.name}: {error}") from error
    return trial.name
