"""A field of a DGL graph's nodes, as a modality."""

from collections.abc import Mapping

import torch
from torch import Tensor

from mmkgc_dgl.data.vocabulary import Vocabulary
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.features.feature import Feature, standardise


def node_feature(vocabulary: Vocabulary, name: str, by_type: Mapping[str, Tensor]) -> Feature:
    """From the [nodes, width] of some node types. A row of NaN counts as absent.

    Types of one width share their columns. Other widths come from other encoders, and lie beside.
    """
    entities: dict[int, list[Tensor]] = {}
    vectors: dict[int, list[Tensor]] = {}
    for node_type, rows in by_type.items():
        present = ~rows.isnan().all(dim=1)
        if (wrong := present & ~rows.isfinite().all(dim=1)).any():
            raise InputError(
                f"{name}: that of {node_type}::{int(wrong.nonzero()[0])} is not finite"
            )
        if present.any():
            first, width = vocabulary.type_rows[node_type].start, rows.shape[1]
            entities.setdefault(width, []).append(first + present.nonzero().flatten())
            vectors.setdefault(width, []).append(rows[present].double())
    if not vectors:
        raise InputError(f"{name}: every value is NaN")
    blocks = [standardise(torch.cat(group)) for group in vectors.values()]
    numbers = torch.cat([torch.cat(group) for group in entities.values()])
    return Feature(numbers, torch.block_diag(*blocks))
