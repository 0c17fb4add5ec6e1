"""What the loss, the ranker and the predictor ask of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from mmkgc_dgl.config import Config
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.ops import Bonus, Similarity

_ENCODED_AT_ONCE = 256


@dataclass
class ModelInputs:
    """What a model is built for.

    Attributes:
        num_entities: Over all types.
        num_relations: Without inverses.
        features: By modality, structure aside.
        train: [n, 3] triples.
        like_newcomers: The entities on which to practise answering without any edge.
    """

    num_entities: int
    num_relations: int
    features: dict[str, Feature]
    train: Tensor
    like_newcomers: Tensor = field(default_factory=lambda: torch.zeros(0, dtype=torch.long))

    def degrees(self) -> Tensor:
        """[entities]: the train triples of each."""
        return self.train[:, [0, 2]].flatten().bincount(minlength=self.num_entities)


@dataclass
class Scorer:
    """A model at its current weights: `ops.pair_scores` of these, plus the bonus, are its scores.

    Attributes:
        query: [batch] entities and [batch] relations to [batch, d]. A head query is a tail query on
            the inverse relation, `r + num_relations`.
        candidates: [entities, d]
        bias: [entities]
        similarity: How a query meets a candidate.
        penalty: From the heads, relations and [batch] tails of the last `query`, to what training
            adds to their losses.
        bonus: From [batch] entities and relations, their queries, and whether their answers in
            train are to be ranked too. Training goes without.
    """

    query: Callable[[Tensor, Tensor], Tensor]
    candidates: Tensor
    bias: Tensor
    similarity: Similarity = "dot"
    penalty: Callable[[Tensor, Tensor, Tensor], Tensor | float] | None = None
    bonus: Callable[[Tensor, Tensor, Tensor, bool], Bonus | None] = lambda *_: None

    def encode(self, entities: Tensor, relations: Tensor) -> Tensor:
        """`query`, for a batch of any size."""
        pieces = entities.split(_ENCODED_AT_ONCE), relations.split(_ENCODED_AT_ONCE)
        return torch.cat(list(map(self.query, *pieces)))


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

    def rate_shares(self) -> dict[nn.Module, float]:
        """The parts that learn at a share of the learning rate."""
        return {}

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return next(self.parameters()).device


def embedding_table(rows: int, width: int, spread: float | None = None) -> nn.Parameter:
    """A [rows, width] table with a normal start, by default Xavier's."""
    return nn.Parameter(torch.empty(rows, width).normal_(std=spread or (2 / (rows + width)) ** 0.5))
