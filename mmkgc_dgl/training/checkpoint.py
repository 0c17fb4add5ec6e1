"""The state of training, in one file that is replaced whole."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors import SafetensorError, safe_open

from mmkgc_dgl import settings
from mmkgc_dgl.errors import InputError, first_line
from mmkgc_dgl.features.cache import digest
from mmkgc_dgl.runs.folder import CHECKPOINT, RunInputs
from mmkgc_dgl.storage import under_prefix, with_prefix, write_tensors
from mmkgc_dgl.training.loop import Progress
from mmkgc_dgl.training.trainer import Trainer

# A resumed run may train for longer, elsewhere, from data that has moved but not changed.
_MAY_CHANGE = {"epochs", "device", "data", "entities", "training.patience", "training.cuda_graph"}


class Checkpoint:
    """Saves and restores the training of `inputs` in a run folder."""

    def __init__(self, folder: Path, inputs: RunInputs) -> None:
        self.path = folder / CHECKPOINT
        self._config = asdict(inputs.config)
        # Features are computed again if the cache is lost, to within rounding, so only who has
        # them and what they were made from is compared.
        having = {name: feature.entities for name, feature in inputs.features.items()}
        labels = inputs.vocabulary.entities.to_dict("list"), inputs.vocabulary.relations
        self._data = digest([inputs.triples, labels, having])

    def save(self, trainer: Trainer, progress: Progress) -> None:
        """Replace the checkpoint."""
        notes = {"config": self._config, "data": self._data, "history": progress.history}
        tensors = trainer.state() | with_prefix("best", progress.best_weights)
        write_tensors(self.path, tensors, {"training": json.dumps(notes)})

    def restore(self, trainer: Trainer) -> Progress:
        """Put `trainer` back where it was, unless the settings or the data have changed."""
        try:
            with safe_open(self.path, "pt") as file:
                notes = json.loads(file.metadata()["training"])
                tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        except (KeyError, SafetensorError, TypeError, ValueError) as error:
            raise InputError(f"{self.path}: is damaged ({first_line(error)})") from error
        for name, (old, new) in settings.differences(notes["config"], self._config).items():
            if name not in _MAY_CHANGE:
                raise InputError(f"{self.path.parent}: cannot resume: {name} was {old}, not {new}")
        if notes["data"] != self._data:
            raise InputError(f"{self.path.parent}: cannot resume: the data has changed")
        trainer.restore(tensors)
        return Progress(notes["history"], under_prefix("best", tensors))
