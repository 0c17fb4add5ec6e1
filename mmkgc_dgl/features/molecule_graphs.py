"""Molecules as DGL graphs, with the atom and bond codes that dgllife's published GINs expect."""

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


def molecule_graph(molecule: Chem.Mol) -> "dgl.DGLGraph":
    """Each bond as two adjacent edges, one each way, and then a self-loop per atom."""
    atoms = [
        (
            atom.GetAtomicNum() - 1 if atom.GetAtomicNum() else WILDCARD_ATOM,
            _CHIRALITIES.get(atom.GetChiralTag(), 0),
        )
        for atom in molecule.GetAtoms()
    ]
    edges = []
    for bond in molecule.GetBonds():
        begin, end = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
        codes = _BOND_TYPES.get(bond.GetBondType(), 0), _DIRECTIONS.get(bond.GetBondDir(), 0)
        edges += [(begin, end, *codes), (end, begin, *codes)]
    edges += [(atom, atom, SELF_LOOP, 0) for atom in range(len(atoms))]

    sources, targets, *bond_codes = torch.tensor(edges).T.contiguous()
    graph = dgl.graph((sources, targets), num_nodes=len(atoms))
    graph.ndata.update(zip(ATOM_CODES, torch.tensor(atoms).T.contiguous(), strict=True))
    graph.edata.update(zip(BOND_CODES, bond_codes, strict=True))
    return graph
