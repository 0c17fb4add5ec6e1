"""Vectors of each entity's SMILES: a GIN's, a Morgan fingerprint, or both side by side."""

from dataclasses import asdict
from pathlib import Path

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
from mmkgc_dgl.features.feature import Feature, standardise
from mmkgc_dgl.features.molecule_graphs import molecule_graph
from mmkgc_dgl.notices import log
from mmkgc_dgl.seeding import seeded

_REJECTS_SHOWN = 10


def molecule_feature(
    entities: pd.DataFrame, config: MoleculeConfig, device: torch.device | str = "cpu"
) -> Feature:
    """Vectors for the entities whose SMILES RDKit reads. Salts and complexes stay whole."""
    given = entities[entities["smiles"] != ""]
    smiles = given["smiles"].tolist()
    weights = None if config.gin in ("pretrain", "none") else gin.weights_file(config.gin)
    encoded = cached(
        "molecule",
        [smiles, asdict(config), weights, rdkit.__version__],
        lambda: _encode(smiles, config, weights, device),
    )
    readable = encoded["readable"].numpy()
    if rejects := given["id"][~readable].tolist():
        shown = ", ".join(rejects[:_REJECTS_SHOWN]) + (", ..." if rejects[_REJECTS_SHOWN:] else "")
        log.warning(f"molecule: {len(rejects):,} unreadable SMILES count as absent: {shown}")
    blocks = [standardise(encoded[name].float()) for name in ("gin", "morgan") if name in encoded]
    numbers = torch.tensor(given.index[readable].to_numpy())
    return Feature(numbers, torch.cat(blocks, dim=1) / len(blocks) ** 0.5)


def _encode(
    smiles: list[str], config: MoleculeConfig, weights: Path | None, device: torch.device | str
) -> dict[str, Tensor]:
    with rdBase.BlockLogs():
        parsed = [Chem.MolFromSmiles(text) for text in smiles]
    molecules = [molecule for molecule in parsed if molecule is not None]
    if not molecules:
        raise InputError(
            f"RDKit can read none of the SMILES, such as {smiles[0]!r}; correct the smiles column, "
            "or leave molecule out of the modalities"
        )

    encoded = {"readable": torch.tensor([molecule is not None for molecule in parsed])}
    if config.gin != "none":
        graphs = [molecule_graph(molecule) for molecule in molecules]
        with seeded(0):  # not the run's seed, so that repeated runs share the cache
            encoder = (
                gin.load_encoder(weights)
                if weights
                else gin.pretrain_encoder(graphs, config, device)
            )
        encoded["gin"] = encoder.to(device).embed(graphs)
    if config.fingerprint_bits:
        morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=config.fingerprint_bits)
        bits = [morgan.GetFingerprintAsNumPy(molecule) for molecule in molecules]
        encoded["morgan"] = torch.from_numpy(np.stack(bits))
    return encoded
