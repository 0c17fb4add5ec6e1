"""Train a model and save it as a run folder."""

import argparse
from dataclasses import asdict
from pathlib import Path

from mmkgc_dgl import settings
from mmkgc_dgl.cli.tables import metrics_table
from mmkgc_dgl.errors import InputError


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", help=f"One of {', '.join(settings.preset_names())}.")
    parser.add_argument("--config", action="append", help="A YAML file of these settings.")
    parser.add_argument("--out", help="The run folder; by default a new one in runs/.")
    parser.add_argument("--resume", action="store_true", help="Continue the run in --out.")
    parser.add_argument("--overwrite", action="store_true", help="Replace the run in --out.")


def run(arguments: list[str]) -> None:
    """Options override `--config`, which overrides `--preset`, in whatever order they are given."""
    first_pass = argparse.ArgumentParser("mmkgc train", add_help=False, allow_abbrev=False)
    _add_run_options(first_pass)
    first_pass.add_argument("--model")  # the other defaults depend on it
    options, rest = first_pass.parse_known_args(arguments)
    layers = [settings.read_preset(options.preset)]
    layers += [settings.read_yaml(Path(path)) for path in options.config or []]
    if options.out is None and (options.resume or options.overwrite):
        raise InputError("--resume and --overwrite need the run's folder as --out")
    if options.resume:
        from mmkgc_dgl.training.checkpoint import saved_settings

        layers.insert(0, saved_settings(options.out))

    parser = settings.config_parser(prog="mmkgc train", description=__doc__, allow_abbrev=False)
    _add_run_options(parser)  # for the help
    with settings.parser_errors():
        base = parser.parse_object(asdict(settings.resolve(*layers, {"model": options.model})))
        config = settings.to_config(parser.parse_args(rest, base))

    from mmkgc_dgl.pipeline import run_config
    from mmkgc_dgl.runs.folder import unused_folder

    dataset = Path(config.data).resolve().name.partition(".")[0]
    out = options.out or unused_folder(Path("runs", f"{config.model}-{dataset}"))
    finished = run_config(config, out, options.resume, options.overwrite)
    print(metrics_table(finished.metrics["test"], "test"))
