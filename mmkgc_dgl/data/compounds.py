"""Reads the compounds to screen: a .smi file, a table, a frame or a list of SMILES."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from mmkgc_dgl.data.schema import ENTITY_COLUMNS, keep_columns
from mmkgc_dgl.data.tables import Table, read_table
from mmkgc_dgl.errors import InputError, first_line

CompoundSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Iterable[str]
_COLUMNS = {name: ENTITY_COLUMNS[name] for name in ("id", "name", "description", "smiles")}


def read_compounds(source: CompoundSource) -> pd.DataFrame:
    """Columns id, name, description and smiles, indexed by row from 1. Absent cells are empty."""
    if isinstance(source, str | os.PathLike):
        rows = _read_file(Path(source).expanduser())
    elif isinstance(source, Iterable):
        frame = source if isinstance(source, pd.DataFrame) else pd.DataFrame({"smiles": [*source]})
        rows = _rows_of(Table.from_frame(frame, "the list of compounds"))
        # A file's blank line is no compound, but a list's empty item has to be accounted for.
        rows = rows.reindex(range(1, len(frame) + 1), fill_value="")
    else:
        raise InputError(f"give a file, a frame or a list of SMILES, not {type(source).__name__}")
    return rows.reindex(columns=list(_COLUMNS), fill_value="").astype("string")


def _read_file(path: Path) -> pd.DataFrame:
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib would raise on a long SMILES)
        raise InputError(f"{path}: no such file; in Python, SMILES go in a list")
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix
    rows = _read_lines(path) if suffix in (".smi", ".smiles") else _rows_of(read_table(path))
    if rows.empty:
        raise InputError(f"{path}: has no compounds")
    return rows


def _rows_of(table: Table) -> pd.DataFrame:
    if "smiles" not in (columns := table.find_columns(_COLUMNS)):
        raise table.error(
            table.cells.index[0],
            "expected a header with a column named smiles; a file of bare SMILES must end in .smi",
        )
    return keep_columns(table, columns).cells.astype("string")


def _read_lines(path: Path) -> pd.DataFrame:
    """A SMILES, and after white space an id, which runs to the next tab."""
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig") as file:
            lines = list(file)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {first_line(error)}") from error
    rows = {}
    for row, line in enumerate(lines, 1):
        smiles, rest, *_ = *line.split(maxsplit=1), "", ""
        if smiles and not smiles.startswith("#") and smiles.lower() != "smiles":
            rows[row] = smiles, rest.partition("\t")[0].strip()
    return pd.DataFrame(rows.values(), index=list(rows), columns=["smiles", "id"])
