"""List the best answers to (head, relation, ?) or (?, relation, tail)."""

import argparse
import json

from mmkgc_dgl.cli.tables import predictions_table


def run(arguments: list[str]) -> None:
    """Answer one query."""
    parser = argparse.ArgumentParser("mmkgc predict", description=__doc__)
    parser.add_argument("run", help="the run folder")
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--head", help="an id or a name, to list its tails")
    given.add_argument("--tail", help="an id or a name, to list its heads")
    parser.add_argument("--relation", required=True)
    parser.add_argument("--top", type=int, default=10, help="how many answers (default: 10)")
    parser.add_argument("--include-known", action="store_true", help="also list known answers")
    parser.add_argument("--any-type", action="store_true", help="list entities of every type")
    parser.add_argument("--device", default="cpu", help="cpu, cuda, cuda:N or auto")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    options = parser.parse_args(arguments)

    from mmkgc_dgl.inference.run import load

    answers = load(options.run, options.device).predict(
        head=options.head,
        relation=options.relation,
        tail=options.tail,
        top=options.top,
        include_known=options.include_known,
        any_type=options.any_type,
    )
    rows = answers.to_dict("records")
    candidates = answers.attrs["candidates"]
    print(json.dumps(rows, indent=2) if options.json else predictions_table(rows, candidates))
