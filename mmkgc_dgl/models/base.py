"""What the loss, the ranker and the predictor ask of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mmkgc_dgl.features.feature import Feature


@dataclass
class ModelInputs:
    """What a model is built for.

    Attributes:
        num_entities: Over all types.
        num_relations: Without inverses.
        features: By modality, structure aside.
    """

    num_entities: int
    num_relations: int
    features: dict[str, Feature]


@dataclass
class Scorer:
    """A model at its current weights: the scores are `query(e, r) @ candidates.T + bias`.

    Attributes:
        query: [batch] entities and [batch] relations to [batch, d]. A head query is a tail query on
            the inverse relation, `r + num_relations`.
        candidates: [entities, d]
        bias: [entities]
    """

    query: Callable[[Tensor, Tensor], Tensor]
    candidates: Tensor
    bias: Tensor


class LinkModel(nn.Module, ABC):
    """A model that answers (entity, relation, ?). It has a learned `bias` per candidate."""

    # Whether a training step on a GPU has fixed shapes and never waits, as a CUDA graph needs.
    has_static_step = False

    def __init__(self, num_entities: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(num_entities))

    @abstractmethod
    def scorer(self) -> Scorer:
        """Do the work that no query affects: once a training step, and once an evaluation."""

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return next(self.parameters()).device


def embedding_table(rows: int, width: int) -> nn.Parameter:
    """A [rows, width] table with Xavier's normal start."""
    return nn.Parameter(nn.init.xavier_normal_(torch.empty(rows, width)))
