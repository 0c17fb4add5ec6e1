"""What the loss, the ranker and the predictor ask of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mmkgc_dgl.config import Config
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.ops import Similarity


@dataclass
class ModelInputs:
    """What a model is built for.

    Attributes:
        num_entities: Over all types.
        num_relations: Without inverses.
        features: By modality, structure aside.
        train: [n, 3] triples.
    """

    num_entities: int
    num_relations: int
    features: dict[str, Feature]
    train: Tensor


@dataclass
class Scorer:
    """A model at its current weights: `ops.pair_scores` of these are its scores.

    Attributes:
        query: [batch] entities and [batch] relations to [batch, d]. A head query is a tail query on
            the inverse relation, `r + num_relations`.
        candidates: [entities, d]
        bias: [entities]
        similarity: How a query meets a candidate.
        penalty: From [batch] heads, relations and tails, to what training adds to their losses.
    """

    query: Callable[[Tensor, Tensor], Tensor]
    candidates: Tensor
    bias: Tensor
    similarity: Similarity = "dot"
    penalty: Callable[[Tensor, Tensor, Tensor], Tensor] | None = None


class LinkModel(nn.Module, ABC):
    """A model that answers (entity, relation, ?).

    Attributes:
        takes_features: Whether it uses any modality but structure.
        learns_bias: Whether the bias of each candidate is a weight, or one constant for all.
        has_static_step: Whether a training step on a GPU has fixed shapes and never waits, as a
            CUDA graph needs.
    """

    takes_features = False
    learns_bias = False
    has_static_step = False

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__()
        bias = torch.zeros(inputs.num_entities)
        self.bias = nn.Parameter(bias) if self.learns_bias else nn.Buffer(bias)

    @abstractmethod
    def scorer(self) -> Scorer:
        """Do the work that no query affects: once a training step, and once an evaluation."""

    def newcomer_scorer(self, features: dict[str, Feature], count: int) -> Scorer:
        """A scorer for `count` entities that the model never saw, against its own candidates.

        Args:
            features: Each one's `entities` are newcomers, numbered from 0 as `query` takes them.
                They are on the CPU, and any modality may be missing.
            count: Of the newcomers.
        """
        raise InputError(
            f"{type(self).__name__} ranks only for entities that it was trained on; a new compound "
            "needs a model such as came"
        )

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return next(self.parameters()).device


def embedding_table(rows: int, width: int) -> nn.Parameter:
    """A [rows, width] table with Xavier's normal start."""
    return nn.Parameter(nn.init.xavier_normal_(torch.empty(rows, width)))
