"""Molecules as DGL graphs, with the atom and bond codes that dgllife's published GINs expect."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from rdkit import Chem

from mmkgc_dgl.dgl_import import dgl

# dgllife's own featurisers raise on dative bonds, `*` atoms and square-planar centres. Here these
# fall back to the nearest code, so that cisplatin is still cisplatin.
ATOM_CODES = {"atomic_number": 120, "chirality_type": 3}
BOND_CODES = {"bond_type": 6, "bond_direction_type": 3}
WILDCARD_ATOM, MASKED_ATOM = 118, 119
SELF_LOOP, MASKED_BOND = 4, 5

_CHIRALITIES = {Chem.ChiralType.CHI_TETRAHEDRAL_CW: 1, Chem.ChiralType.CHI_TETRAHEDRAL_CCW: 2}
_BOND_TYPES = {Chem.BondType.DOUBLE: 1, Chem.BondType.TRIPLE: 2, Chem.BondType.AROMATIC: 3}
_DIRECTIONS = {Chem.BondDir.ENDUPRIGHT: 1, Chem.BondDir.ENDDOWNRIGHT: 2}


class MoleculeCodes(NamedTuple):
    """One molecule. A DGL graph of its own would take longer to build than to encode.

    Attributes:
        atoms: [atoms, 2], the `ATOM_CODES`.
        edges: [edges, 4], the source, the target and the `BOND_CODES`.
    """

    atoms: np.ndarray
    edges: np.ndarray


def molecule_codes(molecule: Chem.Mol) -> MoleculeCodes:
    """Each bond as two adjacent edges, one each way, and then a self-loop per atom."""
    # By index, because RDKit's own iterators are written in Python and are slow.
    atoms = [
        (
            atom.GetAtomicNum() - 1 if atom.GetAtomicNum() else WILDCARD_ATOM,
            _CHIRALITIES.get(atom.GetChiralTag(), 0),
        )
        for atom in map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
    ]
    edges = []
    for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())):
        begin, end = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
        codes = _BOND_TYPES.get(bond.GetBondType(), 0), _DIRECTIONS.get(bond.GetBondDir(), 0)
        edges += [(begin, end, *codes), (end, begin, *codes)]
    edges += [(atom, atom, SELF_LOOP, 0) for atom in range(len(atoms))]
    return MoleculeCodes(np.array(atoms, np.int32), np.array(edges, np.int32))


def batch_graph(molecules: Sequence[MoleculeCodes]) -> "dgl.DGLGraph":
    """What `dgl.batch` would make of a graph per molecule."""
    atoms, edges = (
        torch.from_numpy(np.concatenate(rows).T.astype(np.int64, order="C"))
        for rows in zip(*molecules, strict=True)
    )
    num_atoms, num_edges = torch.tensor([(len(x.atoms), len(x.edges)) for x in molecules]).T
    sources, targets = edges[:2] + (num_atoms.cumsum(0) - num_atoms).repeat_interleave(num_edges)
    graph = dgl.graph((sources, targets), num_nodes=atoms.shape[1])
    graph.set_batch_num_nodes(num_atoms.contiguous())
    graph.set_batch_num_edges(num_edges.contiguous())
    graph.ndata.update(zip(ATOM_CODES, atoms, strict=True))
    graph.edata.update(zip(BOND_CODES, edges[2:], strict=True))
    return graph
