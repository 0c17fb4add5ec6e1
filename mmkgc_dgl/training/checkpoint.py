"""The state of training, in one file that is replaced whole."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor

from mmkgc_dgl import settings
from mmkgc_dgl.errors import InputError, first_line
from mmkgc_dgl.features.cache import digest
from mmkgc_dgl.runs.folder import CHECKPOINT, RunInputs
from mmkgc_dgl.storage import under_prefix, with_prefix, write_tensors
from mmkgc_dgl.training.loop import Progress
from mmkgc_dgl.training.trainer import Trainer

# A resumed run may train for longer, elsewhere, from files that have moved but not changed.
# The votes are weighed afresh after it.
_MAY_CHANGE = (
    "epochs",
    "device",
    "data",
    "entities",
    "vectors.",
    "image.root",
    "votes.",
    "training.patience",
    "training.cuda_graph",
)
# Features that are computed again, because the cache is lost, agree only to about this.
_FEATURE_ROUNDING = 0.01


def saved_settings(folder: str | Path) -> settings.Settings:
    """The settings of the checkpoint in `folder`, or none if it has none."""
    path = Path(folder).expanduser() / CHECKPOINT
    return _read_notes(path)["config"] if path.is_file() else {}


class Checkpoint:
    """Saves and restores the training of `inputs` in a run folder."""

    def __init__(self, folder: Path, inputs: RunInputs) -> None:
        self.path = folder / CHECKPOINT
        self._config = asdict(inputs.config)
        labels = inputs.vocabulary.attributes(), inputs.vocabulary.relations
        having = {name: (x.entities, x.vectors.shape) for name, x in inputs.features.items()}
        self._data = digest([inputs.triples, labels, having])
        images = inputs.encoders.get("image")
        self._images = digest(images.tensors["content"]) if images else None
        self._sketches = {name: _sketch(x.vectors) for name, x in inputs.features.items()}

    def save(self, trainer: Trainer, progress: Progress) -> None:
        """Replace the checkpoint."""
        notes = {
            "config": self._config,
            "data": self._data,
            "images": self._images,
            "history": progress.history,
        }
        tensors = trainer.state() | with_prefix("best", progress.best_weights)
        tensors |= with_prefix("sketch", self._sketches)
        write_tensors(self.path, tensors, {"training": json.dumps(notes)})

    def restore(self, trainer: Trainer) -> Progress:
        """Put `trainer` back where it was, unless the settings or the data have changed."""
        notes, tensors = _read_notes(self.path), load_file(self.path)
        progress = Progress(notes["history"], under_prefix("best", tensors))
        for name, (old, new) in settings.differences(notes["config"], self._config).items():
            if not name.startswith(_MAY_CHANGE):
                raise self._refusal(f"{name} was {old}, not {new}")
        if self._config["epochs"] < progress.epoch:
            raise self._refusal(f"it has already trained for {progress.epoch} epochs")
        if notes.get("images") != self._images:
            raise self._refusal("the images have changed")
        if notes["data"] != self._data:
            raise self._refusal("the data has changed")
        for name, sketch in under_prefix("sketch", tensors).items():
            if (sketch - self._sketches[name]).abs().max() > _FEATURE_ROUNDING:
                raise self._refusal(f"the {name} vectors have changed")
        trainer.restore(tensors)
        return progress

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"{self.path.parent}: cannot resume: {reason}")


def _sketch(vectors: Tensor) -> Tensor:
    """[n, width] to [n]: one number of each vector, which moves when the vector does."""
    direction = torch.arange(vectors.shape[1]).cos()
    return torch.cat([rows.float() @ direction for rows in vectors.split(4096)])


def _read_notes(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, "pt") as file:
            return json.loads(file.metadata()["training"])
    except (KeyError, SafetensorError, TypeError, ValueError) as error:
        raise InputError(f"{path}: is damaged ({first_line(error)})") from error
