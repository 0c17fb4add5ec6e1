"""Pre-trains the structural vectors."""

from dataclasses import asdict, replace

import torch
from torch import Tensor

from mmkgc_dgl.config import Config, EmbeddingConfig, TrainingConfig
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.features.cache import cached
from mmkgc_dgl.models import ModelInputs
from mmkgc_dgl.models.graph import ENCODERS
from mmkgc_dgl.notices import log
from mmkgc_dgl.seeding import seeded
from mmkgc_dgl.training.trainer import Trainer


def pretrained_structure(
    inputs: ModelInputs, queries: Queries, config: Config, device: torch.device
) -> dict[str, Tensor]:
    """A graph encoder's `entities` and `relations`, learned from the train edges."""
    settings, width = config.structure, config.came.width
    shape = replace(config, embedding=EmbeddingConfig(width, dropout=0.3))
    objective = TrainingConfig(
        loss="softmax",
        negatives=0,
        label_smoothing=0.1,
        answer_weighting=1.0,
        batch_size=max(settings.batch_size, 2),
        precision=config.training.precision,
    )

    def pretrain() -> dict[str, Tensor]:
        with seeded(config.seed):
            model = ENCODERS[settings.encoder](inputs, shape).to(device)
            trainer = Trainer(model, queries, objective)
            loss = trainer.run(settings.steps, settings.learning_rate, "structure")
        log.info(f"structure: {settings.steps:,} steps of {settings.encoder}; loss {loss:.2f}")
        with torch.no_grad():
            entities, relations = model.eval().encode()
        return {"entities": entities.cpu(), "relations": relations.cpu()}

    graph = [inputs.train, inputs.num_entities, inputs.num_relations]
    return cached(
        "structure",
        [graph, asdict(settings), asdict(objective), width, config.seed, device.type],
        pretrain,
    )
