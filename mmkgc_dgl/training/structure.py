"""Pre-trains the structural vectors."""

from dataclasses import asdict

import torch
from torch import Tensor

from mmkgc_dgl.config import Config, TrainingConfig
from mmkgc_dgl.data.graph import KnowledgeGraph
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.features.cache import cached
from mmkgc_dgl.models import ModelInputs
from mmkgc_dgl.models.compgcn import CompGCNModel
from mmkgc_dgl.nn import RelationalEdges
from mmkgc_dgl.notices import log
from mmkgc_dgl.seeding import seeded
from mmkgc_dgl.training.trainer import Trainer


def pretrained_structure(
    kg: KnowledgeGraph, queries: Queries, config: Config, device: torch.device
) -> dict[str, Tensor]:
    """CompGCN's `entities` and `relations`, learned from the train edges and their `queries`."""
    settings, width = config.structure, config.came.width
    inputs = ModelInputs(kg.num_entities, kg.num_relations, features={})
    objective = TrainingConfig(
        loss="softmax",
        negatives=0,
        label_smoothing=0.1,
        answer_weighting=1.0,
        batch_size=max(settings.batch_size, 2),
        precision=config.training.precision,
    )

    def pretrain() -> dict[str, Tensor]:
        edges = RelationalEdges(kg.to_dgl("train"), kg.vocabulary.relations, device)
        with seeded(config.seed):
            model = CompGCNModel(inputs, edges, width, settings).to(device)
            trainer = Trainer(model, queries, objective)
            loss = trainer.run(settings.steps, settings.learning_rate, "CompGCN pre-training")
        log.info(f"structure: pre-trained a CompGCN for {settings.steps:,} steps; loss {loss:.2f}")
        with torch.no_grad():
            entities, relations = model.eval().encode()
        return {"entities": entities.cpu(), "relations": relations.cpu()}

    graph = [kg.triples["train"], kg.num_entities, kg.num_relations]
    return cached(
        "structure",
        [graph, asdict(settings), asdict(objective), width, config.seed, device.type],
        pretrain,
    )
