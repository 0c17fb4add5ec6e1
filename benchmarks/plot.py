"""Draws time against width from the CSV of `benchmarks.attention`."""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

_LABELS = {"eager": "eager", "compile": "torch.compile", "sdpa": "SDPA"}


def main(arguments: list[str] | None = None) -> None:
    """One line per baseline, at its fastest scale, and one of ours per scale."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--batch", type=int, default=300)
    options = parser.parse_args(arguments)
    rows = pd.concat(map(pd.read_csv, options.csv))
    rows = rows[(rows["subject"] == "outer_attention") & (rows["batch"] == options.batch)]

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name, label in _LABELS.items():
        if f"{name}_ms" in rows:
            axes.loglog(rows.groupby("d")[f"{name}_ms"].min().dropna(), "s--", label=label)
    for scale, group in rows.groupby("scale"):
        axes.loglog(group.groupby("d")["ours_ms"].median(), "o-", label=f"ours, scale {scale:g}")
    widths = sorted(set(rows["d"]))
    axes.set_xticks(widths, map(str, widths))
    axes.set_xticks([], minor=True)
    title = f"outer_attention, batch {options.batch}, {rows['device'].iloc[0]}"
    axes.set(xlabel="width d", ylabel="forward and backward (ms)", title=title)
    axes.legend()
    figure.savefig(options.out, dpi=110)


if __name__ == "__main__":
    main()
