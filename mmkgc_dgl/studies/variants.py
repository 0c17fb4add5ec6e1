"""The variants that the studies compare."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from mmkgc_dgl import settings
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.models import MODELS
from mmkgc_dgl.models.came import CamE
from mmkgc_dgl.studies.lab import Lab, Variant

# A row here is a row of every study of CamE's ablations. Those of the modalities follow them.
CAME_ABLATIONS: dict[str, settings.Settings] = {
    "without EX": {"came.exchange": False},
    "without TCA": {"came.attention": False},
    "without MMF": {"came.fusion": False},
    "without RIC": {"came.interaction": False},
    "without MMF and RIC": {"came.fusion": False, "came.interaction": False},
}
# Around the paper's best: 2 and 3 heads, thresholds of -0.5 and -2, and intervals of 5 and 10.
CAME_SWEEPS: dict[str, Sequence[Any]] = {
    "came.heads": [1, 2, 3, 4],
    "came.threshold": [-2, -1, -0.5, 0, 0.5],
    "came.interval": [1, 5, 10, 20],
}


def models(lab: Lab, names: Sequence[str]) -> list[Variant]:
    """Each model or preset, under the study's own settings."""
    # A preset may name a split of its own, but all are compared on one graph.
    graph = {name: getattr(lab.config, name) for name in ("data", "entities", "split")}
    is_named, variants = any(layer.get("model") for layer in lab.layers), []
    for name in names or ([lab.config.model] if is_named else ["came", "complex"]):
        first = settings.read_preset(name) if name in settings.preset_names() else {"model": name}
        variants.append(lab.variant({"variant": name}, first, *lab.layers, graph))
    return variants


def ablations(lab: Lab, names: Sequence[str], *changes: settings.Settings) -> list[Variant]:
    """The named ablations, or all that apply to the model and the data, each with `changes`."""
    is_came, modalities = MODELS[lab.config.model] is CamE, lab.modalities
    # Without features, the bilinear decoder has none of these parts.
    has_parts = modalities != ["structure"] or lab.config.came.decoder == "convolution"
    table = {"full": {}, **(CAME_ABLATIONS if is_came and has_parts else {})}
    if lab.config.votes.shortlist:
        table["without votes"] = {"votes.shortlist": 0}
    for name in modalities if len(modalities) > 1 else []:
        if is_came or name != "structure":
            table[f"without {name}"] = {"modalities": [x for x in modalities if x != name]}
    if modalities != ["structure"]:
        table["structure only"] = {"modalities": ["structure"]}
        table["shuffled features"] = {"shuffle_features": True}

    labels = {label.lower().replace(" ", "-"): label for label in table}
    chosen = dict.fromkeys(name.replace(" ", "-") for name in names or labels)
    if unknown := [name for name in chosen if name not in labels]:
        raise InputError(
            f"{lab.config.model} has no ablation {unknown[0]!r} on this data; "
            f"choose from {', '.join(labels)}"
        )
    return [
        lab.variant({"variant": labels[name]}, *lab.layers, table[labels[name]], *changes)
        for name in chosen
    ]


def sweep(lab: Lab, values: Mapping[str, Sequence[Any]]) -> list[Variant]:
    """One setting at a time at each of its values, with the others as they are."""
    if not values and MODELS[lab.config.model] is not CamE:
        raise InputError(f"say what to sweep for {lab.config.model}: --sweep SETTING=A,B")
    known, variants = settings.dotted(asdict(lab.config)).keys() - {"seed"}, []
    for name, choices in (values or CAME_SWEEPS).items():
        if name not in known:
            raise InputError(f"cannot sweep {name!r}; name a setting, such as came.heads")
        for choice in choices:
            variant = lab.variant({"setting": name}, *lab.layers, {name: choice})
            value = settings.dotted(asdict(variant.config))[name]  # as the parser read it
            value = "+".join(value) if isinstance(value, list) else value
            # True would be grouped with another setting's 1.
            variant.labels["value"] = value if type(value) in (int, float) else str(value)
            variants.append(variant)
    return list({variant.name: variant for variant in variants}.values())
