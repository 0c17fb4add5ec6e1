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


def standardise(vectors: Tensor) -> Tensor:
    """Centre [n, width] vectors and give them a mean squared length of one, as float16."""
    centred = vectors - vectors.mean(dim=0)
    size = torch.linalg.vector_norm(centred, dim=1).square().mean().sqrt()
    return (centred / size if size > 0 else centred).half()
