"""Reads and writes a finished run. No file in it is a pickle."""

import itertools
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import yaml
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from mmkgc_dgl import settings
from mmkgc_dgl.config import Config
from mmkgc_dgl.data.splits import PARTS
from mmkgc_dgl.data.vocabulary import Vocabulary
from mmkgc_dgl.errors import InputError, first_line
from mmkgc_dgl.features.feature import EncoderState, Feature
from mmkgc_dgl.models import ModelInputs
from mmkgc_dgl.storage import under_prefix, with_prefix, write_tensors, write_text

FORMAT_VERSION = 1
MANIFEST = "run.json"
CHECKPOINT = "checkpoint.safetensors"
_COLD_SHARE = 0.02


@dataclass(eq=False)
class RunInputs:
    """Everything that a run learns from, and the encoders that made its features."""

    config: Config
    vocabulary: Vocabulary
    triples: dict[str, Tensor]
    features: dict[str, Feature]
    encoders: dict[str, EncoderState] = field(default_factory=dict)

    def is_compound(self) -> Tensor:
        """A bool [entities]: those with a SMILES, or with a molecule's vector."""
        found = torch.tensor((self.vocabulary.entities["smiles"] != "").to_numpy(bool))
        if "molecule" in self.features:
            found[self.features["molecule"].entities] = True
        return found

    def for_model(self) -> ModelInputs:
        """The part that a model is built for."""
        sizes = len(self.vocabulary.entities), len(self.vocabulary.relations)
        inputs = ModelInputs(*sizes, self.features, self.triples["train"])
        if self.features:
            # The compounds, and any type that the split starts cold.
            is_chosen = self.is_compound()
            is_edgeless = (inputs.degrees() == 0).float()
            for rows in self.vocabulary.type_rows.values():
                span = slice(rows.start, rows.stop)
                is_chosen[span] |= is_edgeless[span].mean() > _COLD_SHARE
            inputs.like_newcomers = is_chosen.nonzero().flatten()
        return inputs


@dataclass(eq=False)
class RunResults:
    """Everything that it produces."""

    weights: dict[str, Tensor]
    metrics: dict[str, Any]
    history: list[dict[str, Any]]


def check_destination(folder: Path, resume: bool, overwrite: bool) -> None:
    """Refuse, before any work, a folder that the caller did not ask to continue or replace."""
    if resume and overwrite:
        raise InputError("choose either resume or overwrite")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, not a folder")
    # Hidden files are the file manager's, or left by a write that was cut off.
    names = {path.name for path in folder.glob("[!.]*")}
    if names and CHECKPOINT not in names and not {MANIFEST, "vocabulary.json"} <= names:
        raise InputError(f"{folder}: holds other files; choose a new or empty folder")
    if names and not (resume or overwrite):
        raise InputError(
            f"{folder}: already holds a run; choose another, or --resume or --overwrite"
        )
    if resume and names and CHECKPOINT not in names:
        raise InputError(f"{folder}: has no {CHECKPOINT} to resume from")


def unused_folder(stem: Path) -> Path:
    """`stem`, or else the first of `stem-2`, `stem-3` and so on that does not exist."""
    numbered = (stem.with_name(f"{stem.name}-{number}") for number in itertools.count(2))
    return next(path for path in itertools.chain([stem], numbered) if not path.exists())


def write_run(folder: Path, inputs: RunInputs, results: RunResults) -> None:
    """Write every file, the manifest last, so that a half-written run is never taken for whole."""
    (folder / MANIFEST).unlink(missing_ok=True)
    vocabulary = {
        "entities": inputs.vocabulary.attributes(),
        "relations": inputs.vocabulary.relations,
    }
    features: dict[str, Tensor] = {}
    for name, feature in inputs.features.items():
        features |= with_prefix(name, feature._asdict())
    encoders: dict[str, Tensor] = {}
    for name, state in inputs.encoders.items():
        encoders |= with_prefix(name, state.tensors)
    revisions = {name: state.revision for name, state in inputs.encoders.items()}
    write_text(folder / "config.yaml", yaml.safe_dump(asdict(inputs.config), sort_keys=False))
    write_text(folder / "vocabulary.json", json.dumps(vocabulary, ensure_ascii=False))
    write_tensors(folder / "triples.safetensors", inputs.triples)
    write_tensors(folder / "features.safetensors", features)
    write_tensors(folder / "encoders.safetensors", encoders)
    write_tensors(folder / "weights.safetensors", results.weights)
    write_text(folder / "metrics.json", json.dumps(results.metrics, indent=2) + "\n")
    write_text(folder / "history.jsonl", "".join(json.dumps(row) + "\n" for row in results.history))
    write_text(
        folder / MANIFEST, json.dumps({"format": FORMAT_VERSION, "encoders": revisions}) + "\n"
    )


def read_run(folder: Path) -> tuple[RunInputs, RunResults]:
    """What `write_run` wrote."""
    if not (folder / MANIFEST).is_file():
        if (folder / CHECKPOINT).is_file():
            raise InputError(f"{folder}: training did not finish; continue it with --resume")
        raise InputError(f"{folder}: not a run folder (it has no {MANIFEST})")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (version := manifest["format"]) != FORMAT_VERSION:
            raise InputError(f"{folder}: has format {version}; upgrade mmkgc_dgl to open it")
        return _read_inputs(folder, dict(manifest["encoders"])), _read_results(folder)
    except InputError:
        raise
    except (KeyError, OSError, SafetensorError, TypeError, ValueError) as error:
        raise InputError(f"{folder}: the run is damaged ({first_line(error)})") from error


def _read_inputs(folder: Path, revisions: dict[str, str]) -> RunInputs:
    config = settings.resolve(settings.read_yaml(folder / "config.yaml"))
    labels = json.loads((folder / "vocabulary.json").read_bytes())
    vocabulary = Vocabulary(pd.DataFrame(labels["entities"], dtype="string"), labels["relations"])
    triples = load_file(folder / "triples.safetensors")
    tensors = load_file(folder / "features.safetensors")
    names = [name for name in config.modalities or [] if name != "structure"]
    features = {name: Feature(**under_prefix(name, tensors)) for name in names}
    states = load_file(folder / "encoders.safetensors")
    encoders = {
        name: EncoderState(under_prefix(name, states), revision)
        for name, revision in revisions.items()
    }
    parts = {part: triples[part] for part in PARTS}
    return RunInputs(config, vocabulary, parts, features, encoders)


def _read_results(folder: Path) -> RunResults:
    history = [json.loads(line) for line in (folder / "history.jsonl").read_bytes().splitlines()]
    metrics = json.loads((folder / "metrics.json").read_bytes())
    return RunResults(load_file(folder / "weights.safetensors"), metrics, history)
