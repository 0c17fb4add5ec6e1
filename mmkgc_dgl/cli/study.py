"""Train variants of a model over several seeds, and tabulate and plot them."""

from typing import TYPE_CHECKING, Any

import yaml

from mmkgc_dgl.cli.options import parse, training_parser
from mmkgc_dgl.cli.tables import align
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.studies.request import KINDS, Request

if TYPE_CHECKING:
    import pandas as pd

_OPTIONS: dict[str, dict[str, Any]] = {
    "kind": {"help": " ".join(f"{x}: {KINDS[x].summary}." for x in KINDS)},
    "--out": {"required": True, "help": "For the tables and plots. Studies in it share its runs."},
    "--seeds": {"type": int, "help": "How many, counting from --seed: 3, or 100 for diamonds."},
    "--jobs": {"type": int, "help": "Runs to train at a time, which share the threads."},
    "--models": {"help": "Models or presets; by default --model, or else came,complex."},
    "--ablations": {"help": "Such as full,without-tca; by default all that apply."},
    "--sweep": {"action": "append", "metavar": "SETTING=A,B", "help": "May be repeated."},
    "--fractions": {"help": "Of the triples, comma-separated; by default 0.25,0.5,0.75,1."},
    "--side": {"help": "Rank both (the default), head or tail."},
}


def run(arguments: list[str]) -> None:
    """Train what the folder lacks, and print the study's table."""
    parser = training_parser("study", __doc__)
    group = parser.add_argument_group("The study")
    for name, details in _OPTIONS.items():
        group.add_argument(name, **details)
    options, layers = parse(parser, arguments)
    if "sweep" in options:
        options["sweep"] = dict(map(_sweep, options["sweep"]))
    request = Request(**options)

    from mmkgc_dgl.studies.conduct import conduct

    print(_as_text(conduct(request, layers)))


def _sweep(text: str) -> tuple[str, list[Any]]:
    name, _, values = text.partition("=")
    try:
        return name, yaml.safe_load(f"[{values}]")
    except yaml.YAMLError as error:
        raise InputError(f"--sweep takes SETTING=A,B,..., not {text!r}") from error


def _as_text(table: "pd.DataFrame") -> str:
    """Each mean beside its spread. Of the valid metrics, only the MRR fits on a screen."""
    columns, sides = [], ""
    for name in table:
        if name.endswith("_std") or (name.startswith("valid_") and name != "valid_mrr"):
            continue
        cells = table[name].map(lambda x: f"{x:g}" if isinstance(x, float) else str(x))
        if f"{name}_std" in table:
            digits = 1 if name.endswith(("_mr", "epoch")) else 3 if "seconds" in name else 4
            number = f"{{:.{digits}f}}".format
            spreads = table[f"{name}_std"].map(f" ± {{:.{digits}f}}".format)
            cells = table[name].map(number) + spreads.where(table["seeds"] > 1, "")
        columns.append([name.replace("_", " "), *cells])
        sides += ">" if table[name].dtype.kind in "if" else "<"
    return align([list(row) for row in zip(*columns, strict=True)], sides)
