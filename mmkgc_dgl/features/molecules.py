"""Vectors of each entity's SMILES: a GIN's, a Morgan fingerprint, or both side by side."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import rdkit
import torch
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator
from torch import Tensor

from mmkgc_dgl.config import MoleculeConfig
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.features import gin
from mmkgc_dgl.features.cache import cached
from mmkgc_dgl.features.feature import EncoderState, Feature, fit_scalings, join_blocks
from mmkgc_dgl.features.molecule_graphs import molecule_codes
from mmkgc_dgl.notices import abridged, log
from mmkgc_dgl.seeding import seeded
from mmkgc_dgl.storage import under_prefix, with_prefix

_BLOCKS = ("gin", "morgan")


class Molecules(NamedTuple):
    """What RDKit made of some SMILES.

    Attributes:
        readable: A bool per SMILES.
        molecules: One per readable SMILES.
        keys: [molecules] int64, equal for two spellings of one molecule.
    """

    readable: np.ndarray
    molecules: list[Chem.Mol]
    keys: np.ndarray


def read_molecules(smiles: Iterable[str]) -> Molecules:
    """Parse SMILES. Salts and complexes stay whole."""
    options = Chem.SmilesParserParams()
    options.parseName = False  # or `CC(=O) O` would pass for acetaldehyde, named O
    readable, molecules, keys = [], [], []
    with rdBase.BlockLogs():
        for text in smiles:
            molecule = Chem.MolFromSmiles(text, options) if text.isascii() else None
            readable.append(molecule is not None and molecule.GetNumAtoms() > 0)
            if readable[-1]:
                # The GIN's stereo codes depend on the order in which the atoms were written.
                if (canonical := Chem.MolToSmiles(molecule)) != text:
                    molecule = Chem.MolFromSmiles(canonical) or molecule
                molecules.append(molecule)
                keys.append(hashlib.blake2b(canonical.encode(), digest_size=8).digest())
    return Molecules(np.array(readable, bool), molecules, np.frombuffer(b"".join(keys), "<i8"))


def molecule_feature(
    entities: pd.DataFrame, config: MoleculeConfig, device: torch.device | str = "cpu"
) -> tuple[Feature, EncoderState]:
    """Vectors for the entities whose SMILES RDKit reads, and what `FittedMolecules` needs."""
    given = entities[entities["smiles"] != ""]
    smiles = given["smiles"].tolist()
    weights = None if config.gin in ("pretrain", "none") else gin.weights_file(config.gin)
    encoded = cached(
        "molecule",
        {"smiles": smiles, **asdict(config), "weights": weights, "rdkit": rdkit.__version__},
        lambda: _fit(smiles, config, weights, device),
    )
    readable = encoded.pop("readable").numpy()
    if rejects := given["id"][~readable].tolist():
        log.warning(
            f"molecule: {len(rejects):,} unreadable SMILES count as absent: {abridged(rejects)}"
        )
    blocks = {name: encoded.pop(name) for name in _BLOCKS if name in encoded}
    encoded |= fit_scalings(blocks)
    numbers = torch.tensor(given.index[readable].to_numpy())
    state = EncoderState(encoded | {"entities": numbers.clone()}, rdkit.__version__)
    return join_blocks(numbers, blocks, state), state


class FittedMolecules:
    """Gives further molecules the vectors that `molecule_feature` would have given them."""

    def __init__(self, state: EncoderState, config: MoleculeConfig, device: torch.device) -> None:
        self._state, self._config, self._gin = state, config, None
        if weights := under_prefix("weights", state.tensors):
            with seeded(0):  # building a module draws from the caller's random stream
                self._gin = gin.encoder_with(weights).to(device)
        keys, entities = (state.tensors[name].tolist() for name in ("keys", "entities"))
        self._entity_of = dict(zip(keys, entities, strict=True))
        if state.revision != rdkit.__version__:
            log.warning(
                f"molecule: the run was trained with RDKit {state.revision}, which may read a few "
                f"molecules differently from this {rdkit.__version__}"
            )

    def feature(self, molecules: list[Chem.Mol]) -> Feature:
        """Of entities that are numbered as the molecules are."""
        blocks = _fingerprints(molecules, self._config)
        if self._gin is not None:
            blocks["gin"] = self._gin.embed(list(map(molecule_codes, molecules)))
        return join_blocks(torch.arange(len(molecules)), blocks, self._state)

    def entities(self, keys: np.ndarray) -> np.ndarray:
        """For each of `Molecules.keys`, the run's entity that is this molecule, or -1."""
        return np.array([self._entity_of.get(key, -1) for key in keys.tolist()], dtype=int)


def _fit(
    smiles: list[str], config: MoleculeConfig, weights: Path | None, device: torch.device | str
) -> dict[str, Tensor]:
    readable, molecules, keys = read_molecules(smiles)
    if not molecules:
        raise InputError(
            f"RDKit can read none of the SMILES, such as {smiles[0]!r}; correct the smiles column, "
            "or leave molecule out of the modalities"
        )

    encoded = {"readable": torch.tensor(readable), "keys": torch.tensor(keys)}
    if config.gin != "none":
        codes = list(map(molecule_codes, molecules))
        with seeded(0):  # not the run's seed, so that repeated runs share the cache
            encoder = (
                gin.load_encoder(weights)
                if weights
                else gin.pretrain_encoder(codes, config, device)
            )
        encoded["gin"] = encoder.to(device).embed(codes)
        encoded |= with_prefix("weights", encoder.gin.cpu().state_dict())
    return encoded | _fingerprints(molecules, config)


def _fingerprints(molecules: list[Chem.Mol], config: MoleculeConfig) -> dict[str, Tensor]:
    if not config.fingerprint_bits:
        return {}
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=config.fingerprint_bits)
    bits = [morgan.GetFingerprintAsNumPy(molecule) for molecule in molecules]
    return {"morgan": torch.from_numpy(np.stack(bits))}
