"""List the best answers to (head, relation, ?) or (?, relation, tail), or for new compounds."""

import argparse
import json

from mmkgc_dgl.cli.tables import predictions_table, tab_separated
from mmkgc_dgl.errors import InputError


def run(arguments: list[str]) -> None:
    """Answer one query, or one for each compound of a file."""
    parser = argparse.ArgumentParser("mmkgc predict", description=__doc__)
    parser.add_argument("run", help="the run folder")
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--head", help="an id or a name, to list its tails")
    given.add_argument("--tail", help="an id or a name, to list its heads")
    given.add_argument("--smiles", help="a compound that the run need not have seen")
    given.add_argument("--smiles-file", help="a .smi file, or a table with a smiles column")
    parser.add_argument("--text", help="with --smiles, the compound's name and description")
    parser.add_argument("--relation", required=True)
    parser.add_argument("--top", type=int, default=10, help="how many answers (default: 10)")
    parser.add_argument("--include-known", action="store_true", help="also list known answers")
    parser.add_argument("--any-type", action="store_true", help="list entities of every type")
    parser.add_argument("--device", default="cpu", help="cpu, cuda, cuda:N or auto")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    options = parser.parse_args(arguments)
    if options.text is not None and options.smiles is None:
        raise InputError("--text goes with --smiles; a table may have name and description columns")

    from mmkgc_dgl.inference.run import load

    trained = load(options.run, options.device)
    if options.smiles_file is None:
        answers = trained.predict(
            head=options.head,
            relation=options.relation,
            tail=options.tail,
            top=options.top,
            include_known=options.include_known,
            any_type=options.any_type,
            smiles=options.smiles,
            text=options.text,
        )
    else:
        answers = trained.screen(
            options.smiles_file, options.relation, options.top, options.any_type
        )
    rows = answers.to_dict("records")
    if options.json:
        print(json.dumps(rows, indent=2))
    elif options.smiles_file is None:
        print(predictions_table(rows, answers.attrs["candidates"]))
    else:
        print(tab_separated(list(answers), rows))
