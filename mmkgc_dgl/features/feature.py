"""One modality's vectors."""

from typing import NamedTuple

import torch
from torch import Tensor

from mmkgc_dgl.storage import under_prefix, with_prefix


class Feature(NamedTuple):
    """Vectors for the entities that have this modality. All others count as absent.

    Attributes:
        entities: [present], their numbers.
        vectors: [present, width], standardised, so that float16 holds them in half the memory.
        cuts: Where several encoders' blocks stand side by side, the columns at which they meet.
    """

    entities: Tensor
    vectors: Tensor
    cuts: Tensor = torch.zeros(0, dtype=torch.long)


class EncoderState(NamedTuple):
    """What a built-in encoder needs, beside its settings, to encode an entity after training.

    Attributes:
        tensors: Each block's `Scaling`, and its weights if the run keeps them.
        revision: Identifies what the run does not keep: the text or image model, or RDKit.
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
        # Equal vectors differ by rounding, which must not be scaled up.
        return cls(mean, size.where(size > 1e-5 * mean.norm(), 1))

    def apply(self, vectors: Tensor) -> Tensor:
        """[n, width] to the same, as float16."""
        return (vectors - self.mean).div_(self.size).half()


def fit_scalings(blocks: dict[str, Tensor]) -> dict[str, Tensor]:
    """The `Scaling` of each [n, width] block, under the block's name."""
    scalings: dict[str, Tensor] = {}
    for name, block in blocks.items():
        scalings |= with_prefix(name, Scaling.of(block.float())._asdict())
    return scalings


def join_blocks(entities: Tensor, blocks: dict[str, Tensor], state: EncoderState) -> Feature:
    """Scale each block as the run's own were scaled, and set them side by side."""
    scaled = [
        Scaling(**under_prefix(name, state.tensors)).apply(blocks[name].float())
        for name in sorted(blocks)
    ]
    cuts = torch.tensor([block.shape[1] for block in scaled]).cumsum(0)[:-1]
    return Feature(entities, torch.cat(scaled, dim=1) / len(scaled) ** 0.5, cuts)


def standardise(vectors: Tensor) -> Tensor:
    """[n, width] vectors under their own `Scaling`."""
    return Scaling.of(vectors).apply(vectors)
