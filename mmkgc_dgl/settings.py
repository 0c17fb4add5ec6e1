"""Turns presets, YAML, keywords and command-line options into a checked `Config`."""

import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import ArgumentError, ArgumentParser, Namespace

from mmkgc_dgl.config import Config
from mmkgc_dgl.errors import InputError

_PRESETS = Path(__file__).parent / "presets"


def preset_names() -> list[str]:
    """The presets that ship with the package."""
    return sorted(path.stem for path in _PRESETS.glob("*.yaml"))


def config_parser(preset: str | None = None, **options: Any) -> ArgumentParser:
    """A parser with an option per setting, whose defaults are the preset's."""
    parser = ArgumentParser(exit_on_error=False, **options)
    parser.add_class_arguments(Config)
    if preset is not None:
        if preset.lower() not in preset_names():
            raise InputError(f"unknown preset {preset!r}; choose from {', '.join(preset_names())}")
        settings = yaml.safe_load((_PRESETS / f"{preset.lower()}.yaml").read_bytes())
        parser.set_defaults(_dotted(settings or {}))
    return parser


def to_config(parsed: Namespace) -> Config:
    """The `Config` in what `config_parser` parsed."""
    values = parsed.as_dict()
    kinds = {setting.name: setting.type for setting in fields(Config)}
    for name, kind in kinds.items():
        if isinstance(kind, type) and is_dataclass(kind):
            values[name] = kind(**values[name])
    return Config(**{name: values[name] for name in kinds})


def resolve(settings: Mapping[str, Any], preset: str | None = None) -> Config:
    """Lay nested `settings` over a preset."""
    try:
        return to_config(config_parser(preset).parse_object(_plain(settings)))
    except ArgumentError as error:
        raise InputError(one_line(error)) from error


def one_line(error: ArgumentError) -> str:
    """The parser's message, which it spreads over several lines."""
    return " ".join(str(error).split())


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The old and new value of each setting that differs, by its dotted name."""
    old, new = _dotted(old), _dotted(new)
    names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    return {name: (old.get(name), new.get(name)) for name in names}


def _dotted(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat = {}
    for name, value in settings.items():
        if isinstance(value, Mapping):
            flat.update({f"{name}.{inner}": item for inner, item in value.items()})
        else:
            flat[name] = value
    return flat


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return list(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value
