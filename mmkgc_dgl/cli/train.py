"""Train a model and save it as a run folder."""

import argparse
from pathlib import Path

from jsonargparse import ArgumentError

from mmkgc_dgl import settings
from mmkgc_dgl.cli.tables import metrics_table
from mmkgc_dgl.errors import InputError


def run(arguments: list[str]) -> None:
    """Options override `--config`, which overrides `--preset`, in whatever order they are given."""
    bases = argparse.ArgumentParser("mmkgc train", add_help=False, allow_abbrev=False)
    bases.add_argument("--preset")
    bases.add_argument("--config")
    base, rest = bases.parse_known_args(arguments)

    parser = settings.config_parser(base.preset, prog="mmkgc train", description=__doc__)
    parser.add_argument("--preset", help=f"One of {', '.join(settings.preset_names())}.")
    parser.add_argument("--config", action="config", help="A YAML file of these settings.")
    parser.add_argument("--out", type=str, help="The run folder; by default a new one in runs/.")
    parser.add_argument("--resume", action="store_true", help="Continue the run in --out.")
    parser.add_argument("--overwrite", action="store_true", help="Replace the run in --out.")
    try:
        parsed = parser.parse_args([*(["--config", base.config] if base.config else []), *rest])
    except ArgumentError as error:
        raise InputError(settings.one_line(error)) from error
    config = settings.to_config(parsed)
    if parsed.out is None and (parsed.resume or parsed.overwrite):
        raise InputError("--resume and --overwrite need the run's folder as --out")

    from mmkgc_dgl.pipeline import run_config
    from mmkgc_dgl.runs.folder import unused_folder

    dataset = Path(config.data).resolve().name.partition(".")[0]
    out = parsed.out or unused_folder(Path("runs", f"{config.model}-{dataset}"))
    finished = run_config(config, out, parsed.resume, parsed.overwrite)
    print(metrics_table(finished.metrics["test"], "test"))
