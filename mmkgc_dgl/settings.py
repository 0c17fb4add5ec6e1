"""Turns presets, YAML, keywords and command-line options into a checked `Config`."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields, is_dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import ArgumentError, ArgumentParser, Namespace

from mmkgc_dgl.config import Config
from mmkgc_dgl.errors import InputError

Settings = Mapping[str, Any]
_PRESETS = Path(__file__).parent / "presets"
_SECTIONS: dict[str, Any] = {
    setting.name: setting.type for setting in fields(Config) if is_dataclass(setting.type)
}


def preset_names() -> list[str]:
    """The presets that ship with the package."""
    return sorted(path.stem for path in _PRESETS.glob("*-*.yaml"))


def read_preset(name: str | None) -> Settings:
    """A preset's settings, or none."""
    if name is None:
        return {}
    if name.lower() not in preset_names():
        raise InputError(f"unknown preset {name!r}; choose from {', '.join(preset_names())}")
    return read_yaml(_PRESETS / f"{name.lower()}.yaml")


@functools.cache
def model_defaults(model: str) -> Settings:
    """The settings in which a model's defaults differ from `Config`'s."""
    defaults = read_yaml(_PRESETS / "models.yaml")
    if model.lower() not in defaults:
        raise InputError(f"unknown model {model!r}; choose from {', '.join(defaults)}")
    return defaults[model.lower()]


def read_yaml(path: Path) -> Settings:
    """The settings in a file."""
    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error
    if not isinstance(settings, Mapping):
        raise InputError(f"{path}: expected settings, such as `epochs: 20`")
    return settings


def config_parser(**options: Any) -> ArgumentParser:
    """A parser with an option per setting."""
    parser = ArgumentParser(exit_on_error=False, **options)
    parser.add_class_arguments(Config)
    return parser


def resolve(*layers: Settings) -> Config:
    """Lay nested settings over their model's defaults, and each layer over the one before."""
    parser = config_parser()
    parsed = parser.get_defaults()
    named = [layer["model"] for layer in layers if layer.get("model") is not None]
    if len(models := list(dict.fromkeys(str(name).lower() for name in named))) > 1:
        raise InputError(f"these are settings for {models[0]}, so the model cannot be {models[1]}")
    for layer in (model_defaults(str(named[-1]) if named else Config.model), *layers):
        given = {name: _plain(value) for name, value in layer.items() if value is not None}
        for name in _SECTIONS.keys() & given.keys():
            if not isinstance(given[name], dict):
                raise InputError(f"{name} is a section of settings, not {given[name]!r}")
        if isinstance(given.get("vectors"), dict):  # as in a section, a layer adds to the others
            given["vectors"] = parsed.vectors | given["vectors"]
        with parser_errors():
            parsed = parser.parse_object(given, parsed)
    return to_config(parsed)


def to_config(parsed: Namespace) -> Config:
    """The `Config` in what `config_parser` parsed."""
    values = parsed.as_dict()
    values |= {name: section(**values[name]) for name, section in _SECTIONS.items()}
    return Config(**{setting.name: values[setting.name] for setting in fields(Config)})


@contextlib.contextmanager
def parser_errors() -> Iterator[None]:
    """Turn the parser's message, which it spreads over several lines, into an `InputError`."""
    try:
        yield
    except ArgumentError as error:
        raise InputError(" ".join(str(error).split())) from error


def differences(old: Settings, new: Settings) -> dict[str, tuple[Any, Any]]:
    """The old and new value of each setting that differs, by its dotted name."""
    old, new = dotted(old), dotted(new)
    names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    return {name: (old.get(name), new.get(name)) for name in names}


def dotted(settings: Settings) -> dict[str, Any]:
    """Nested settings by their dotted names, such as `came.heads`."""
    flat = {}
    for name, value in settings.items():
        if isinstance(value, Mapping):
            flat.update({f"{name}.{inner}": item for inner, item in value.items()})
        else:
            flat[name] = value
    return flat


def _plain(value: Any) -> Any:
    """A value in YAML's types, from a dataclass, a path or one of NumPy's numbers."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    return list(map(_plain, value)) if isinstance(value, tuple | list) else value
