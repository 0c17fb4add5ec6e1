"""Synthetic graphs of DRKG's proportions, with long-tailed degrees. They measure only cost."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from pyarrow import csv
from torch import Tensor

from mmkgc_dgl.features.feature import Feature, standardise

ENTITIES, RELATIONS, TRIPLES, TYPES = 97_238, 107, 5_874_261, 13
COMPOUND_SHARE = 0.25
_ROWS_AT_ONCE = 1 << 20


def triples(size: float, count: int | None = None) -> Tensor:
    """[count, 3] distinct triples, over `size` times DRKG's entities and by default as dense.

    Types are equal ranges of entities. A relation joins two types, and the k-th most common entity
    or relation comes up in proportion to about k^(-2/3).
    """
    random = np.random.default_rng(0)
    entities, count = round(size * ENTITIES), count or round(size * TRIPLES)
    starts = np.linspace(0, entities, TYPES + 1).astype(int)
    shape = (entities, RELATIONS, entities)

    def skewed(limits: np.ndarray) -> np.ndarray:
        return (limits * random.random(len(limits)) ** 3).astype(np.int64)

    keys = np.empty(0, dtype=np.int64)
    while len(keys) < count:  # some draws repeat
        relations = skewed(np.full(count // 4 + 1, RELATIONS))
        sides = relations % TYPES, (relations + relations // TYPES) % TYPES
        heads, tails = (starts[types] + skewed(np.diff(starts)[types]) for types in sides)
        keys = np.sort(
            np.concatenate([keys, np.ravel_multi_index((heads, relations, tails), shape)])
        )
        keys = keys[np.diff(keys, prepend=-1) > 0]
    random.shuffle(keys)
    return torch.from_numpy(np.stack(np.unravel_index(keys[:count], shape), axis=1))


def features(entities: int) -> dict[str, Feature]:
    """Random vectors of the paper's widths: text for all, and molecules for a quarter."""
    counts = {"text": (entities, 768), "molecule": (round(COMPOUND_SHARE * entities), 300)}
    return {
        name: Feature(torch.arange(count), standardise(torch.randn(count, width)))
        for name, (count, width) in counts.items()
    }


def entity_ids(entities: int) -> list[str]:
    """Ids in DRKG's style and of its length."""
    starts = np.linspace(0, entities, TYPES + 1).astype(int)
    types = np.repeat(np.arange(TYPES), np.diff(starts))
    return [f"Type{kind:02}::{number:07}" for number, kind in enumerate(types)]


def write_table(path: Path, size: float) -> None:
    """One tab-separated file without a header, as DRKG's download is."""
    ids = pa.array(entity_ids(round(size * ENTITIES)))
    names = pa.array([f"SOURCE::relation{number:03}::Head:Tail" for number in range(RELATIONS)])
    layout = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with path.open("wb") as file:
        for rows in triples(size).split(_ROWS_AT_ONCE):
            heads, relations, tails = rows.T.contiguous().numpy()
            columns = {"head": ids.take(heads), "relation": names.take(relations)}
            csv.write_csv(pa.table(columns | {"tail": ids.take(tails)}), file, layout)
