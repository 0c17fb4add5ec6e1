"""The figures of the studies. An error bar is one standard deviation over the seeds."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_TITLES = {"valid_mrr": "valid MRR", "test_mrr": "test MRR"}


def metrics(table: pd.DataFrame) -> Figure:
    """A line of valid and test MRR per variant."""
    series = {title: table.set_index("variant")[[x, f"{x}_std"]] for x, title in _TITLES.items()}
    return _dots(series, "MRR")


def types(table: pd.DataFrame) -> Figure:
    """A line per pair of types, with each model's test MRR."""
    groups = table.set_index("types").groupby("variant", sort=False)
    return _dots({name: rows[["test_mrr", "test_mrr_std"]] for name, rows in groups}, "test MRR")


def sweep(table: pd.DataFrame) -> Figure:
    """A panel per setting. Its values are evenly spaced, since they need not be numbers."""
    groups = table.groupby("setting", sort=False)
    figure, panels = _panels(len(groups), sharey=True)
    for axes, (setting, rows) in zip(panels, groups, strict=True):
        values = rows["value"].map(str).str.removesuffix(".0")
        for number, (measure, title) in enumerate(_TITLES.items()):
            _curve(axes, values, rows, measure, label=title, **_style(number))
        axes.set(xlabel=setting)
    panels[0].set(ylabel="MRR")
    return _with_legend(figure, panels[0])


def convergence(rows: pd.DataFrame) -> Figure:
    """A panel for the models and one for the ablations, with a curve per run."""
    groups = rows.groupby("group", sort=False)
    figure, panels = _panels(len(groups), width=6.5)
    for axes, (group, runs) in zip(panels, groups, strict=True):
        for number, (name, seeds) in enumerate(runs.groupby("variant", sort=False)):
            label = f"{name} (slowed by other runs)" if seeds["contended"].any() else name
            for _, run in seeds.groupby("seed"):
                curve = run["seconds"], run["valid_mrr"]
                axes.plot(*curve, label=label, linewidth=1, markersize=3, **_style(number))
                label = None
        axes.set(title=group, xlabel="seconds of training", ylabel="valid MRR", xlim=(0, None))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)
    return figure


def scaling(table: pd.DataFrame) -> Figure:
    """A panel for training and one for testing, with a curve per variant."""
    figure, panels = _panels(2)
    titles = {"epoch_seconds": "seconds per epoch", "test_seconds": "seconds to rank the test part"}
    for axes, (measure, title) in zip(panels, titles.items(), strict=True):
        for number, (name, rows) in enumerate(table.groupby("variant", sort=False)):
            _curve(axes, rows["fraction"], rows, measure, label=name, **_style(number))
        axes.update_datalim([(0, 0)])  # proportion shows only from the origin
        axes.set(xlabel="fraction of the triples", ylabel=title)
    return _with_legend(figure, panels[0])


def diamonds(table: pd.DataFrame) -> Figure:
    """The share of the same relation, among ever more similar molecules."""
    figure, (axes,) = _panels(1, width=6)
    axes.axhline(0.5, color="grey", linestyle="--")
    _curve(axes, table["most_similar"].map("{:.0%}".format), table, "same_relation", marker="o")
    axes.set(xlabel="most similar molecules of a balanced sample", ylabel="share with r1 = r2")
    axes.set(title=f"e0: {table['e0'][0]}; e3: {table['e3'][0]}")
    return figure


def _dots(series: dict[str, pd.DataFrame], title: str) -> Figure:
    """Each series has a mean and a spread for the same labels."""
    labels = next(iter(series.values())).index
    height = min(1.5 + len(labels) * max(0.35, 0.1 * len(series)), 100)
    figure, (axes,) = _panels(1, width=8, height=height)
    for number, (name, rows) in enumerate(series.items()):
        places = np.arange(len(labels)) + 0.6 * ((number + 0.5) / len(series) - 0.5)
        means, spreads = rows.fillna(0).to_numpy().T
        axes.errorbar(means, places, xerr=spreads, label=name, linestyle="", **_style(number))
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=title, ylim=(len(labels) - 0.5, -0.5))
    return _with_legend(figure, axes)


def _panels(
    count: int, width: float = 4.5, height: float = 3.8, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width * count, height), layout="constrained")
    panels = list(figure.subplots(1, count, sharey=sharey, squeeze=False)[0])
    for axes in panels:
        axes.grid(alpha=0.3)
    return figure, panels


def _curve(axes: Axes, places: pd.Series, rows: pd.DataFrame, measure: str, **style: Any) -> None:
    axes.errorbar(list(places), rows[measure], rows[f"{measure}_std"].fillna(0), **style)


def _style(number: int) -> dict[str, Any]:
    """There are ten colours, and seven markers to tell their repeats apart."""
    return {"color": f"C{number}", "marker": "os^vDPX"[number % 7]}


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure
