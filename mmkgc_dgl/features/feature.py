"""One modality's vectors."""

from typing import NamedTuple

import torch
from torch import Tensor


class Feature(NamedTuple):
    """Vectors for the entities that have this modality. All others count as absent.

    Attributes:
        entities: [present], their numbers.
        vectors: [present, width], standardised, so that float16 holds them in half the memory.
    """

    entities: Tensor
    vectors: Tensor


class EncoderState(NamedTuple):
    """What a built-in encoder needs, beside its settings, to encode an entity after training.

    Attributes:
        tensors: Its `Scaling`, and its weights if the run keeps them.
        revision: Identifies what the run does not keep: the text model, or RDKit.
    """

    tensors: dict[str, Tensor]
    revision: str


class Scaling(NamedTuple):
    """Centres some vectors and gives them a mean squared length of one.

    Attributes:
        mean: [width]
        size: 0-d.
    """

    mean: Tensor
    size: Tensor

    @classmethod
    def of(cls, vectors: Tensor) -> "Scaling":
        """Fitted to [n, width] vectors."""
        mean = vectors.mean(dim=0)
        size = torch.linalg.vector_norm(vectors - mean, dim=1).square().mean().sqrt()
        return cls(mean, size.where(size > 0, 1))

    def apply(self, vectors: Tensor) -> Tensor:
        """[n, width] to the same, as float16."""
        return (vectors - self.mean).div_(self.size).half()


def standardise(vectors: Tensor) -> Tensor:
    """[n, width] vectors under their own `Scaling`."""
    return Scaling.of(vectors).apply(vectors)
