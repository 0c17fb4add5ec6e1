"""Train a model and save it as a run folder."""

from pathlib import Path

from mmkgc_dgl import settings
from mmkgc_dgl.cli.options import parse, training_parser
from mmkgc_dgl.cli.tables import metrics_table
from mmkgc_dgl.errors import InputError


def run(arguments: list[str]) -> None:
    """Train, and print the test metrics."""
    parser = training_parser("train", __doc__)
    parser.add_argument("--out", help="The run folder; by default a new one in runs/.")
    parser.add_argument("--resume", action="store_true", help="Continue the run in --out.")
    parser.add_argument("--overwrite", action="store_true", help="Replace the run in --out.")
    options, layers = parse(parser, arguments)
    resume, overwrite = options.get("resume", False), options.get("overwrite", False)
    if "out" not in options and (resume or overwrite):
        raise InputError("--resume and --overwrite need the run's folder as --out")
    if resume:
        from mmkgc_dgl.training.checkpoint import saved_settings

        layers.insert(0, saved_settings(options["out"]))
    config = settings.resolve(*layers)

    from mmkgc_dgl.pipeline import run_config
    from mmkgc_dgl.runs.folder import unused_folder

    dataset = Path(config.data).resolve().name.partition(".")[0]
    out = options.get("out") or unused_folder(Path("runs", f"{config.model}-{dataset}"))
    finished = run_config(config, out, resume, overwrite)
    print(metrics_table(finished.metrics["test"], "test"))
