"""Decides which modalities a run uses, and computes their features."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd
import torch

from mmkgc_dgl.config import Config
from mmkgc_dgl.data.image_files import ImageFolder
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.features.feature import EncoderState, Feature
from mmkgc_dgl.features.images import image_feature
from mmkgc_dgl.features.molecules import molecule_feature
from mmkgc_dgl.features.text import text_feature
from mmkgc_dgl.features.vectors import VectorSource, supplied_feature
from mmkgc_dgl.notices import log
from mmkgc_dgl.seeding import seeded

_COLUMNS = {"text": ["name", "description"], "molecule": ["smiles"], "image": ["image", "smiles"]}


def choose_modalities(
    entities: pd.DataFrame,
    config: Config,
    wanted: Collection[str] | None,
    supplied: Collection[str],
) -> Config:
    """`config` with the wanted modalities in a fixed order; by default, all that the data has.

    If images are wanted of a graph that has none, its molecules are drawn.
    """
    for name in supplied:
        if name == "structure" or not name.replace("-", "_").isidentifier():
            raise InputError(f"vectors cannot be named {name!r}; choose another single word")
    if "image" in (wanted or []) and "image" not in supplied and (entities["image"] == "").all():
        config = replace(config, image=replace(config.image, draw_molecules=True))
    sources = _COLUMNS if config.image.draw_molecules else _COLUMNS | {"image": ["image"]}
    built_in = [
        name for name, columns in sources.items() if (entities[columns] != "").any(axis=None)
    ]
    available = list(dict.fromkeys(["structure", *built_in, *supplied]))
    if wanted is None:
        return replace(config, modalities=available)
    for name in wanted or [""]:
        if name not in available:
            need = f" (it needs the column {' or '.join(sources[name])})" if name in sources else ""
            raise InputError(
                f"the data has no modality {name!r}{need}; it has {', '.join(available)}"
            )
    return replace(config, modalities=[name for name in available if name in wanted])


def compute_features(
    entities: pd.DataFrame,
    config: Config,
    supplied: Mapping[str, VectorSource],
    device: torch.device,
    image_folder: ImageFolder | None = None,
) -> tuple[dict[str, Feature], dict[str, EncoderState]]:
    """A feature per modality but structure, and the state of each encoder that made one.

    Supplied vectors replace an encoder of their name.
    """
    names = [name for name in config.modalities or [] if name != "structure"]
    features, encoders = {}, {}
    # The user's files first: a mistake in one should not wait for the encoders.
    for name in sorted(names, key=lambda name: (name not in supplied, name != "image")):
        if name in supplied:
            features[name] = supplied_feature(entities, name, supplied[name])
        elif name == "text":
            features[name], encoders[name] = text_feature(entities, config.text, device)
        elif name == "image":
            folder = image_folder or ImageFolder()
            features[name], encoders[name] = image_feature(entities, folder, config.image, device)
        else:
            features[name], encoders[name] = molecule_feature(entities, config.molecule, device)
        if config.shuffle_features:
            with seeded(config.seed, *name.encode()):
                features[name] = _shuffled(features[name], entities["type"])
        present, width = features[name].vectors.shape
        log.info(f"{name}: {present:,} of {len(entities):,} entities, {width:,} wide")
    return {name: features[name] for name in names}, encoders


def _shuffled(feature: Feature, types: pd.Series) -> Feature:
    """Vectors stay within a type, so that all that is lost is what they say about one entity."""
    owners = types.iloc[feature.entities.numpy()]
    order = torch.arange(len(owners))
    for rows in map(torch.from_numpy, owners.groupby(owners).indices.values()):
        order[rows] = rows[torch.randperm(len(rows))]
    return feature._replace(vectors=feature.vectors[order])
