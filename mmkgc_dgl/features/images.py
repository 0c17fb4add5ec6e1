"""Vectors of each entity's images, or of a drawing of its molecule."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import rdkit
import torch
from PIL import Image
from rdkit import Chem
from torch import Tensor

from mmkgc_dgl.config import ImageConfig
from mmkgc_dgl.data.image_files import ImageFolder
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.features.cache import cached, digest
from mmkgc_dgl.features.drawings import draw
from mmkgc_dgl.features.feature import EncoderState, Feature, fit_scalings, join_blocks
from mmkgc_dgl.features.image_encoder import ImageEncoder
from mmkgc_dgl.features.molecules import read_molecules
from mmkgc_dgl.features.pixels import decode
from mmkgc_dgl.features.pretrained import Pretrained
from mmkgc_dgl.notices import abridged, log, progress

_BLOCK = "pooled"


class ImageFile(NamedTuple):
    """One image of an entity, and a hash of its bytes, which is empty if they cannot be read."""

    entity: int
    path: Path
    content: str


def list_images(
    entities: pd.DataFrame, folder: ImageFolder, config: ImageConfig
) -> list[ImageFile]:
    """The files that count, entity by entity. None is opened before all have been allowed."""
    cells = entities["image"][entities["image"] != ""]
    paths = [(at, path) for at, cell in cells.items() for path in folder.files(cell, config)]
    content_of = functools.cache(_content)
    return [ImageFile(at, path, content_of(path)) for at, path in progress(paths, "hashing images")]


def images_digest(files: list[ImageFile]) -> str:
    """What changes when any entity's images do, and not when they move."""
    return digest([(file.entity, file.content) for file in files])


def image_feature(
    entities: pd.DataFrame, folder: ImageFolder, config: ImageConfig, device: torch.device
) -> tuple[Feature, EncoderState]:
    """The mean vector of each entity's readable images, or else that of its drawing.

    The state has `content`, the bytes of `images_digest`; and `drawn`, the count of drawings.
    """
    files = list_images(entities, folder, config)
    encoder = _CachedEncoder(config.encoder, device)
    vectors = _of_files(entities, files, encoder)
    pictured = len(vectors)
    if config.draw_molecules:
        vectors |= _of_drawings(entities["smiles"].drop(list(vectors)), encoder)
        log.info(f"image: {len(vectors) - pictured:,} compounds have a drawing as their image")
    if not vectors:
        raise InputError(
            f"no entity has an image that can be read (paths start at {folder.path}); correct the "
            "image or smiles column, or leave image out of the modalities"
        )
    having = sorted(vectors)
    blocks = {_BLOCK: torch.stack([vectors[entity] for entity in having])}
    notes = {
        "content": torch.tensor(list(bytes.fromhex(images_digest(files))), dtype=torch.uint8),
        "drawn": torch.tensor(len(vectors) - pictured),
    }
    state = EncoderState(fit_scalings(blocks) | notes, encoder.revision)
    return join_blocks(torch.tensor(having), blocks, state), state


class FittedDrawings:
    """Gives further molecules the vectors that `image_feature` would have given their drawings."""

    def __init__(self, state: EncoderState, config: ImageConfig, device: torch.device) -> None:
        self._state = state
        self._encoder = Pretrained("image", config.encoder).as_trained(
            state.revision, lambda: ImageEncoder(config.encoder, device, state.revision)
        )

    def feature(self, molecules: list[Chem.Mol]) -> Feature:
        """Of entities that are numbered as the molecules are."""
        blocks = {_BLOCK: self._encoder.embed(map(draw, molecules))}
        return join_blocks(torch.arange(len(molecules)), blocks, self._state)


class _CachedEncoder:
    """Loads the model only when the cache lacks some vectors."""

    def __init__(self, name: str, device: torch.device) -> None:
        self._source, self._device = Pretrained("image", name), device

    @functools.cached_property
    def revision(self) -> str:
        return self._source.revision()

    def vectors(
        self, kind: str, sources: dict[str, Any], picture_of: Callable[[Any], Image.Image | None]
    ) -> dict[str, Tensor]:
        """The [width] vector of each source that gives a picture. A key stands for its content."""
        keys, shown = sorted(sources), []
        if not keys:
            return {}

        def pictures() -> Iterator[Image.Image]:
            for row, key in enumerate(progress(keys, kind)):
                if (picture := picture_of(sources[key])) is not None:
                    shown.append(row)
                    yield picture

        def compute() -> dict[str, Tensor]:
            vectors = self._encoder.embed(pictures())
            return {"vectors": vectors, "rows": torch.tensor(shown, dtype=torch.long)}

        entry = cached(kind, [keys, self._source.identity(self.revision)], compute)
        return {keys[row]: entry["vectors"][at] for at, row in enumerate(entry["rows"].tolist())}

    @functools.cached_property
    def _encoder(self) -> ImageEncoder:
        return ImageEncoder(self._source.name, self._device, self.revision)


def _of_files(
    entities: pd.DataFrame, files: list[ImageFile], encoder: _CachedEncoder
) -> dict[int, Tensor]:
    """[width] by entity."""
    named = entities["image"][entities["image"] != ""]
    if missing := named.drop(list({file.entity for file in files})).tolist():
        log.warning(f"image: {len(missing):,} paths with no image are absent: {abridged(missing)}")
    vectors = encoder.vectors("image", {x.content: x.path for x in files if x.content}, decode)
    if rejects := list(dict.fromkeys(str(x.path) for x in files if x.content not in vectors)):
        log.warning(f"image: {len(rejects):,} unreadable files are absent: {abridged(rejects)}")
    by_entity: dict[int, list[Tensor]] = {}
    for file in files:
        if file.content in vectors:
            by_entity.setdefault(file.entity, []).append(vectors[file.content])
    return {entity: torch.stack(rows).mean(dim=0) for entity, rows in by_entity.items()}


def _of_drawings(smiles: pd.Series, encoder: _CachedEncoder) -> dict[int, Tensor]:
    """[width] by entity."""
    smiles = smiles[smiles != ""]
    keys = f"{rdkit.__version__} " + smiles
    vectors = encoder.vectors("drawing", dict(zip(keys, smiles, strict=True)), _drawing)
    if rejects := smiles[~keys.isin(vectors)].tolist():
        log.warning(f"image: {len(rejects):,} unreadable SMILES are not drawn: {abridged(rejects)}")
    return {entity: vectors[key] for entity, key in keys.items() if key in vectors}


def _drawing(smiles: str) -> Image.Image | None:
    return next(map(draw, read_molecules([smiles]).molecules), None)


def _content(path: Path) -> str:
    with contextlib.suppress(OSError):
        return digest(path)
    return ""
