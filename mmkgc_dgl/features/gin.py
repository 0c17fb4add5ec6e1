"""dgllife's GIN: its weights from a file or from attribute masking, and its molecule vectors."""

import pickle
from pathlib import Path
from typing import Any

import pooch
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from mmkgc_dgl.config import MoleculeConfig
from mmkgc_dgl.dgl_import import dgl, dgl_serves
from mmkgc_dgl.errors import InputError, first_line
from mmkgc_dgl.features.cache import cache_folder
from mmkgc_dgl.features.molecule_graphs import (
    ATOM_CODES,
    BOND_CODES,
    MASKED_ATOM,
    MASKED_BOND,
    SELF_LOOP,
    MoleculeCodes,
    batch_graph,
)
from mmkgc_dgl.notices import log, progress

PUBLISHED_URL = "https://data.dgl.ai/dgllife/pre_trained/gin_supervised_masking.pth"
_MASKED_SHARE = 0.15
_BATCH_SIZE = 64


class MoleculeEncoder(nn.Module):
    """dgllife's GIN, over graphs from `batch_graph`, or batches from its `Pretrain` featurisers.

    The graphs may stay on the CPU whatever the module's device.
    """

    def __init__(self, width: int = 300, layers: int = 5) -> None:
        from dgllife.model import GIN  # a second that a cached run never spends

        super().__init__()
        sizes = list(ATOM_CODES.values()), list(BOND_CODES.values())
        self.gin = GIN(*sizes, num_layers=layers, emb_dim=width, JK="last", dropout=0.0)

    def forward(self, batch: "dgl.DGLGraph") -> Tensor:
        """[molecules, width]: the mean over each molecule's atoms."""
        atoms = self.atoms(batch)
        sizes = batch.batch_num_nodes().long().to(atoms.device)
        return torch.segment_reduce(atoms, "mean", lengths=sizes)

    def atoms(self, batch: "dgl.DGLGraph") -> Tensor:
        """[atoms, width]"""
        device = next(self.parameters()).device
        atoms = [batch.ndata[name].to(device) for name in ATOM_CODES]
        bonds = [batch.edata[name].to(device) for name in BOND_CODES]
        graph = batch.to(device) if dgl_serves(device) else _TorchGraph(batch, device)
        return self.gin(graph, atoms, bonds)

    @torch.no_grad()
    def embed(self, molecules: list[MoleculeCodes]) -> Tensor:
        """[molecules, width] on the CPU, for any number of them."""
        self.eval()
        starts = progress(range(0, len(molecules), _BATCH_SIZE), "molecules")
        return torch.cat(
            [self(batch_graph(molecules[at : at + _BATCH_SIZE])).cpu() for at in starts]
        )


class _TorchGraph:
    """As much of a DGL graph as dgllife's GIN uses, for a device that DGL does not serve."""

    def __init__(self, graph: "dgl.DGLGraph", device: torch.device) -> None:
        self._sources, self._targets = (ends.long().to(device) for ends in graph.edges())
        self.ndata: dict[str, Tensor] = {}
        self.edata: dict[str, Tensor] = {}

    def local_var(self) -> "_TorchGraph":
        return self

    def update_all(self, message: Any, reduce: Any) -> None:
        """Only for the message `u_add_e` and the reduction `sum`."""
        nodes = self.ndata[message.lhs_field]
        sent = nodes.index_select(0, self._sources) + self.edata[message.rhs_field]
        self.ndata[reduce.out_field] = sent.new_zeros(nodes.shape).index_add(0, self._targets, sent)


def weights_file(source: str) -> Path:
    """The file that `published` or a path stands for. The checkpoint is downloaded once."""
    if source != "published":
        if not (path := Path(source).expanduser()).is_file():
            raise InputError(f"molecule.gin: {source!r} is not pretrain, published, none or a file")
        return path
    try:
        return Path(
            pooch.retrieve(PUBLISHED_URL, None, "gin_supervised_masking.pth", cache_folder())
        )
    except OSError as error:
        raise InputError(
            f"cannot download {PUBLISHED_URL} ({type(error).__name__}); set molecule.gin to a "
            "copy of that file, or to pretrain"
        ) from error


def load_encoder(path: Path) -> MoleculeEncoder:
    """The GIN in a `.pth` or `.safetensors` file."""
    weights: Any
    try:
        if path.suffix == ".safetensors":
            weights = load_file(path)
        else:
            weights = torch.load(path, map_location="cpu", weights_only=True)
        return encoder_with(weights.get("model_state_dict", weights))
    except (
        AttributeError,
        EOFError,
        LookupError,
        RuntimeError,
        SafetensorError,
        ValueError,
        pickle.UnpicklingError,
    ) as error:
        raise InputError(
            f"{path}: not the weights of a dgllife GIN ({first_line(error)})"
        ) from error


def encoder_with(weights: dict[str, Tensor]) -> MoleculeEncoder:
    """A GIN of whatever shape this state dict has. Every weight must be there."""
    layers = sum(name.endswith("mlp.0.weight") for name in weights)
    encoder = MoleculeEncoder(weights["node_embeddings.0.weight"].shape[1], layers)
    encoder.gin.load_state_dict(weights)
    return encoder


def pretrain_encoder(
    molecules: list[MoleculeCodes], config: MoleculeConfig, device: torch.device | str = "cpu"
) -> MoleculeEncoder:
    """Train a GIN to name hidden atoms and bonds (attribute masking; Hu et al., ICLR 2020)."""
    encoder = MoleculeEncoder(config.gin_width, config.gin_layers)
    name_atom = nn.Linear(config.gin_width, MASKED_ATOM)
    name_bond = nn.Linear(config.gin_width, SELF_LOOP)
    modules = nn.ModuleList([encoder, name_atom, name_bond]).to(device)
    optimiser = torch.optim.Adam(modules.parameters(), lr=0.002, fused=True)
    losses = []
    for _ in progress(range(config.gin_steps), "GIN pre-training"):
        drawn = torch.randint(len(molecules), (_BATCH_SIZE,)).tolist()
        batch = batch_graph([molecules[index] for index in drawn])
        atoms, elements = _hide_atoms(batch)
        bonds, bond_types = _hide_bonds(batch)
        states = encoder.atoms(batch)
        loss = functional.cross_entropy(name_atom(states[atoms]), elements.to(device))
        if len(bonds):
            begins, ends = (
                states.index_select(0, end.to(device)) for end in batch.find_edges(bonds)
            )
            loss = loss + functional.cross_entropy(name_bond(begins + ends), bond_types.to(device))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    log.info(f"molecule: pre-trained a GIN by masking; loss {losses[0]:.2f} to {losses[-1]:.2f}")
    return encoder


def _some_of(count: int) -> Tensor:
    return torch.randperm(count)[: round(_MASKED_SHARE * count)]


def _hide_atoms(batch: "dgl.DGLGraph") -> tuple[Tensor, Tensor]:
    atoms = _some_of(batch.num_nodes())
    elements = batch.ndata["atomic_number"][atoms]
    batch.ndata["atomic_number"][atoms] = MASKED_ATOM
    batch.ndata["chirality_type"][atoms] = 0
    return atoms, elements


def _hide_bonds(batch: "dgl.DGLGraph") -> tuple[Tensor, Tensor]:
    both_ways = (batch.edata["bond_type"] != SELF_LOOP).nonzero().view(-1, 2)
    hidden = both_ways[_some_of(len(both_ways))]
    bond_types = batch.edata["bond_type"][hidden[:, 0]]
    batch.edata["bond_type"][hidden] = MASKED_BOND
    batch.edata["bond_direction_type"][hidden] = 0
    return hidden[:, 0], bond_types
