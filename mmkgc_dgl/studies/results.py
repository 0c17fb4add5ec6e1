"""A study's rows, its table of means and spreads, and their files."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from mmkgc_dgl.spreadsheets import inert
from mmkgc_dgl.storage import replacing, write_text


class Results(NamedTuple):
    """What was measured on each run, its summary over seeds, and how to draw them."""

    rows: pd.DataFrame
    table: pd.DataFrame
    draw: Callable[[], Figure]

    def write(self, folder: Path, kind: str) -> None:
        """Write KIND.csv, KIND-runs.csv and KIND.png."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, frame in {kind: self.table, f"{kind}-runs": self.rows}.items():
            write_text(folder / f"{name}.csv", frame.map(inert).to_csv(index=False))
        # Otherwise a name with dollar signs is taken for a formula.
        with (
            matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}),
            replacing(folder / f"{kind}.png") as temporary,
        ):
            self.draw().savefig(temporary, format="png", dpi=120)


def over_seeds(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """A row per value of the keys: `seeds`, and each measure's mean and its `_std`."""
    measures = rows.columns.drop([*keys, "seed", "run"], errors="ignore")
    columns = {
        name + suffix: (name, statistic)
        for name in measures
        for suffix, statistic in {"": "mean", "_std": "std"}.items()
    }
    groups = rows.groupby(list(keys), sort=False, dropna=False)
    return groups.agg(seeds=("seed", "size"), **columns).reset_index()
