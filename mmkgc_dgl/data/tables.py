"""Reads delimited text into columns of strings. No cell is retyped and no row is padded."""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from mmkgc_dgl.errors import InputError, first_line

_SEPARATORS = "\t;,"
_BLANK = _SEPARATORS + ' "\r\n'
_BLOCK_BYTES = 1 << 24  # also the longest row


@dataclass
class Table:
    """Cells without their surrounding spaces, indexed by row number, and where they came from.

    The columns are categorical, so that a label is stored and checked once however often it occurs.
    """

    source: str
    cells: pd.DataFrame

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, source: str) -> "Table":
        """A frame's cells as text, with its column names as row 0. Missing values become empty."""
        if frame.empty:
            raise InputError(f"{source} is empty")
        if any(name is not None and name not in frame for name in frame.index.names):
            frame = frame.reset_index()
        text = frame.convert_dtypes().astype("string").fillna("")
        header = pd.DataFrame([[str(name) for name in frame.columns]], dtype="string")
        cells = pd.concat([header, text.set_axis(header.columns, axis=1)], ignore_index=True)
        return cls(source, _tidy(cells))

    def error(self, row: int, problem: str) -> InputError:
        """An error that points at one row."""
        return InputError(f"{self.source}, row {row}: {problem}")

    def find_columns(self, spellings: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
        """The column that the first row gives each name, by the earliest of its spellings."""
        header = self.cells.iloc[0].astype("string").str.lower()
        found = {}
        for name, options in spellings.items():
            for spelling in options:
                columns = header.index[header == spelling]
                if len(columns) > 1:
                    raise self.error(self.cells.index[0], f"two columns are named {spelling!r}")
                if len(columns) == 1:
                    found[name] = columns[0]
                    break
        return found

    def body(self, columns: dict[str, int]) -> "Table":
        """The named columns, less the header and the copies of it that joined files hold."""
        cells = self.cells[list(columns.values())].set_axis(list(columns), axis=1)
        return Table(
            self.source,
            cells[np.any([cells[name] != cells[name].iloc[0] for name in cells], axis=0)],
        )

    def require_labels(self, *columns: str) -> None:
        """Refuse an empty cell, or one that an unclosed quote has run over several rows."""
        for column in columns:
            labels = self.cells[column]
            if (empty := labels == "").any():
                raise self.error(empty.idxmax(), f"the {column} is empty")
            if (broken := labels.str.contains("\n", regex=False)).any():
                raise self.error(
                    broken.idxmax(), f"the {column} spans lines; is a quote left open?"
                )


def read_table(path: Path) -> Table:
    """Read UTF-8 text, gzipped or not, whose cells are separated by tabs, commas or semicolons."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        cells = _tidy(_read_cells(path))
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: not UTF-8 text; save it as UTF-8, tab-separated or CSV"
        ) from error
    except (pa.ArrowException, OSError) as error:
        problem = first_line(error)
        if "UTF8" in problem and (row := re.search(r"Row #(\d+)", problem)):
            raise InputError(f"{path}, row {row[1]}: not UTF-8 text; save it as UTF-8") from error
        raise InputError(f"{path}: {problem}") from error
    if cells.empty:
        raise InputError(f"{path}: the file is empty")
    table = Table(str(path), cells)
    if cells.shape[1] > 2 and (cells.iloc[0] != "").sum() == 1:
        raise table.error(cells.index[0], "only one cell is filled; if that is a title, remove it")
    return table


def _read_cells(path: Path) -> pd.DataFrame:
    with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig", errors="replace") as lines:
        numbered = ((row, line) for row, line in enumerate(lines, 1) if line.strip(_BLANK))
        first_row, first = next(numbered, (0, ""))
    if not first:
        return pd.DataFrame()
    if "\0" in first:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8, tab-separated or CSV")

    separator = "\t" if "\t" in first else max(";,", key=first.count)
    # In tab-separated files a quote is an ordinary character, unless every cell has a pair.
    quoted = separator != "\t" or all(
        re.fullmatch(r'".*"', cell.strip()) for cell in first.split("\t")
    )
    width = (re.sub(r'"[^"]*"', "", first) if quoted else first).count(separator) + 1
    misfits: list[csv.InvalidRow] = []

    def note_misfit(row: csv.InvalidRow) -> str:
        misfits.append(row)
        return "error" if row.text.strip(_BLANK) else "skip"

    names = [str(column) for column in range(width)]
    try:
        table = csv.read_csv(
            path,
            # Only a single thread knows which row it is on.
            csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            csv.ParseOptions(
                delimiter=separator,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=note_misfit,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))
            ),
        )
    except pa.ArrowInvalid as error:
        if not misfits or not misfits[-1].text.strip(_BLANK):
            raise
        hint = "; if that is a title or a comment, remove it" if width <= 2 else ""
        raise InputError(
            f"{path}, row {misfits[-1].number}: {misfits[-1].actual_columns} fields, "
            f"but row {first_row} has {width}{hint}"
        ) from error

    rows = np.arange(1, len(table) + len(misfits) + 1)
    cells = table.to_pandas()
    cells.index = np.delete(rows, [misfit.number - 1 for misfit in misfits])
    if quoted and cells.iloc[-1, -1].endswith(("\n", "\r")):
        raise InputError(f"{path}, row {cells.index[-1]}: a quote is left open to the file's end")
    return cells.set_axis(range(width), axis=1)


def _tidy(cells: pd.DataFrame) -> pd.DataFrame:
    """Trim every cell, and drop the rows and columns that are then empty."""
    for column in cells:
        labels = cells[column].astype("category").cat
        codes, trimmed = pd.factorize(labels.categories.astype("string").str.strip())
        cells[column] = pd.Categorical.from_codes(codes[labels.codes], trimmed)
    filled = cells != ""
    return cells.loc[filled.any(axis=1), filled.any(axis=0)]
