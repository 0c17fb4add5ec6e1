"""Vectors that the user supplies, keyed by entity id."""

import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch

from mmkgc_dgl.data.tables import read_table
from mmkgc_dgl.errors import InputError, first_line
from mmkgc_dgl.features.feature import Feature, standardise
from mmkgc_dgl.notices import log

VectorSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Mapping[str, Any] | Feature


def supplied_feature(entities: pd.DataFrame, name: str, source: VectorSource) -> Feature:
    """Join vectors onto the entities by id.

    Args:
        entities: The vocabulary's table.
        name: The modality's name.
        source: A table with a column `id` and columns of numbers, an `.npz` with arrays `ids` (of
            strings) and `vectors`, a frame indexed by id, or a mapping from id to vector.
    """
    if isinstance(source, Feature):  # a graph's own node features
        return source
    origin = os.fspath(source) if isinstance(source, str | os.PathLike) else f"vectors {name!r}"
    try:
        ids, vectors = _read(source)
        vectors = np.asarray(vectors, dtype=np.float64)
    except InputError:
        raise
    except (KeyError, OSError, RuntimeError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{origin}: not ids and vectors of one width ({first_line(error)})"
        ) from error

    index = pd.Index(ids).astype(str)
    if vectors.ndim != 2 or len(vectors) != len(index) or not vectors.size:
        raise InputError(f"{origin}: {len(index):,} ids, but vectors of shape {vectors.shape}")
    if index.has_duplicates:
        raise InputError(f"{origin}: {index[index.duplicated()][0]!r} has more than one vector")
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise InputError(f"{origin}: the vector of {index[~finite][0]!r} is not finite")

    rows = index.get_indexer(entities["id"])
    present = np.flatnonzero(rows >= 0)
    if not len(present):
        example = entities["id"].iloc[0]
        raise InputError(f"{origin}: no id is in the graph, whose ids look like {example!r}")
    if unused := len(index) - len(present):
        log.info(f"{origin}: {unused:,} of its ids are not in the graph")
    return Feature(torch.from_numpy(present), standardise(torch.from_numpy(vectors[rows[present]])))


def _read(source: Any) -> tuple[Any, Any]:
    if isinstance(source, pd.DataFrame):
        frame = source.set_index("id") if "id" in source else source
        return frame.index, frame.to_numpy()
    if isinstance(source, Mapping):
        return list(source), [
            torch.as_tensor(x).double().numpy(force=True) for x in source.values()
        ]
    path = Path(source).expanduser()
    if path.suffix.lower() == ".npy":
        raise InputError(f"{path}: has no ids; use numpy.savez with the arrays ids and vectors")
    if path.suffix.lower() == ".npz":
        with np.load(path, allow_pickle=False) as arrays:
            return arrays["ids"], arrays["vectors"]
    return _read_text(path)


def _read_text(path: Path) -> tuple[pd.Series, pd.DataFrame]:
    table = read_table(path)
    header = table.cells.iloc[0]
    if "id" not in (found := table.find_columns({"id": ("id", "")})):
        raise table.error(table.cells.index[0], "expected a header with a column named id")
    # A nameless column is a frame's index: the ids if nothing else is, and never a dimension.
    dimensions = {
        str(column): column for column in header.index[header != ""] if column != found["id"]
    }
    table = table.body({**found, **dimensions})
    table.require_labels("id")
    text = table.cells[list(dimensions)].astype("string")
    numbers = text.apply(pd.to_numeric, errors="coerce")
    if (wrong := numbers.isna()).any(axis=None):
        row = wrong.any(axis=1).idxmax()
        raise table.error(row, f"{text.loc[row][wrong.loc[row]].iloc[0]!r} is not a number")
    return table.cells["id"], numbers
