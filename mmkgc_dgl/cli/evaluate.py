"""Print a run's filtered ranking metrics, overall and per relation."""

import argparse
import json

from mmkgc_dgl.cli.tables import metrics_table


def run(arguments: list[str]) -> None:
    """Rank the chosen part again, from the saved weights."""
    parser = argparse.ArgumentParser("mmkgc evaluate", description=__doc__)
    parser.add_argument("run", help="the run folder")
    parser.add_argument(
        "--split", choices=["train", "valid", "test"], default="test", type=str.lower
    )
    parser.add_argument("--side", choices=["both", "head", "tail"], default="both", type=str.lower)
    parser.add_argument("--device", default="auto", help="cpu, cuda, cuda:N or auto")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    options = parser.parse_args(arguments)

    from mmkgc_dgl.inference.run import load

    metrics = load(options.run, options.device).evaluate(options.split, options.side)
    print(json.dumps(metrics, indent=2) if options.json else metrics_table(metrics, options.split))
