"""The options of every command that trains: a preset, config files, and each setting."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from jsonargparse import ArgumentParser

from mmkgc_dgl import settings
from mmkgc_dgl.config import Config


def training_parser(command: str, description: str | None) -> ArgumentParser:
    """A parser to which a command adds its own options."""
    parser = settings.config_parser(
        prog=f"mmkgc {command}", description=description, allow_abbrev=False
    )
    parser.add_argument("--preset", help=f"One of {', '.join(settings.preset_names())}.")
    parser.add_argument("--config", action="append", help="A YAML file of these settings.")
    return parser


def parse(
    parser: ArgumentParser, arguments: list[str]
) -> tuple[dict[str, Any], list[settings.Settings]]:
    """Those of the command's own options that were given, and the layers of settings.

    Options lie over `--config`, which lies over `--preset`, in whatever order they are given.
    """
    with settings.parser_errors():  # without defaults, which depend on the model
        given = parser.parse_args(arguments, defaults=False).as_dict()
    preset = settings.read_preset(given.pop("preset", None))
    files = [settings.read_yaml(Path(path)) for path in given.pop("config", None) or []]
    options = {field.name: given.pop(field.name) for field in fields(Config) if field.name in given}
    # Resolving skips a null, so `--entities null` has to be cleared from the layers below.
    cleared = {name: None for name, value in options.items() if value is None}
    return given, [{**layer, **cleared} for layer in (preset, *files, options)]
