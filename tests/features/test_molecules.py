import functools
import http.server
import threading

import pandas as pd
import pytest
import torch
from rdkit import Chem

from mmkgc_dgl import InputError
from mmkgc_dgl.config import MoleculeConfig
from mmkgc_dgl.dgl_import import dgl
from mmkgc_dgl.features import gin, molecules
from mmkgc_dgl.features.molecule_graphs import batch_graph, molecule_codes

TINY = {"gin_width": 16, "gin_layers": 2, "gin_steps": 3}
ORDINARY = ["C/C=C\\[C@@H](N)c1ccccc1", "N#C[C@H](O)C", "C"]


def table(*smiles):
    return pd.DataFrame({"id": [f"m{i}" for i in range(len(smiles))], "smiles": smiles})


def molecule_feature(entities, config):
    return molecules.molecule_feature(entities, config)[0]


def codes(smiles):
    return [molecule_codes(Chem.MolFromSmiles(text)) for text in smiles]


def dgllife_graph(smiles):
    from dgllife import utils

    return utils.mol_to_bigraph(
        Chem.MolFromSmiles(smiles),
        add_self_loop=True,
        node_featurizer=utils.PretrainAtomFeaturizer(),
        edge_featurizer=utils.PretrainBondFeaturizer(),
        canonical_atom_order=False,
    )


@pytest.fixture
def published_gin():
    from dgllife.model import GIN

    return GIN([120, 3], [6, 3], num_layers=5, emb_dim=300, JK="last", dropout=0.5).eval()


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: {"model_state_dict": x}])
def test_checkpoint_gives_dgllifes_own_vectors(tmp_path, published_gin, wrap):
    torch.save(wrap(published_gin.state_dict()), tmp_path / "gin.pth")
    expected = []
    for graph in map(dgllife_graph, ORDINARY):
        atoms = [graph.ndata["atomic_number"], graph.ndata["chirality_type"]]
        bonds = [graph.edata["bond_type"], graph.edata["bond_direction_type"]]
        expected.append(published_gin(graph, atoms, bonds).mean(dim=0))
    vectors = gin.load_encoder(tmp_path / "gin.pth").embed(codes(ORDINARY))
    torch.testing.assert_close(vectors, torch.stack(expected))


def test_the_route_for_devices_that_dgl_does_not_serve_is_dgls_own(monkeypatch):
    encoder, found = gin.MoleculeEncoder(8, 2), []
    for by_dgl in (True, False):
        monkeypatch.setattr(gin, "dgl_serves", lambda device, by_dgl=by_dgl: by_dgl)
        vectors = encoder(dgl.batch(list(map(dgllife_graph, ORDINARY))))
        found.append((vectors, *torch.autograd.grad(vectors.exp().sum(), encoder.parameters())))
    assert found[0][0].shape == (3, 8)
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


def test_incomplete_weights_are_refused(tmp_path, published_gin):
    weights = published_gin.state_dict()
    del weights["gnn_layers.2.bn.weight"]
    torch.save(weights, tmp_path / "partial.pth")
    (tmp_path / "page.pth").write_text("<html>Not found</html>")
    for name in ("partial.pth", "page.pth", "missing.pth"):
        with pytest.raises(InputError, match=name):
            molecule_feature(table("CC"), MoleculeConfig(gin=str(tmp_path / name)))


def test_published_checkpoint_is_downloaded_once_or_not_used(tmp_path, published_gin, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(gin, "PUBLISHED_URL", f"http://127.0.0.1:{server.server_port}/gin.pth")
        config = MoleculeConfig(gin="published", fingerprint_bits=0)
        with pytest.raises(InputError, match="cannot download"):
            molecule_feature(table(*ORDINARY), config)
        torch.save(published_gin.state_dict(), tmp_path / "gin.pth")
        assert molecule_feature(table(*ORDINARY), config).vectors.shape == (3, 300)
        server.shutdown()
    assert molecule_feature(table("CO", "CN"), config).vectors.shape == (2, 300)


def test_masking_teaches_the_gin_to_name_hidden_atoms(notices):
    config = MoleculeConfig(**{**TINY, "gin_steps": 150})
    gin.pretrain_encoder(codes(["CC(=O)O", "c1ccncc1", "CC#N", "FC(F)F"]), config)
    first, last = map(float, notices.messages[-1].split("loss ")[1].split(" to "))
    assert last < first / 4


def test_masking_leaves_the_molecules_unchanged():
    acid = codes(["CC(=O)O"])
    gin.pretrain_encoder(acid, MoleculeConfig(**TINY))
    assert batch_graph(acid).ndata["atomic_number"].tolist() == [5, 5, 7, 7]


def test_two_spellings_of_a_molecule_get_one_vector():
    smiles = ["N[C@@H](C)C(=O)O", "C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O"]
    vectors = molecule_feature(table(*smiles), MoleculeConfig(**TINY)).vectors
    torch.testing.assert_close(vectors[0], vectors[1], atol=1e-3, rtol=0)
    assert (vectors[1] - vectors[2]).abs().max() > 0.01


@pytest.mark.parametrize("encoder", [{"fingerprint_bits": 0}, {"gin": "none"}])
def test_odd_molecules_are_embedded_as_what_they_are(encoder):
    cisplatin, lithium_carbonate = "[NH3]->[Pt@SP1](Cl)(Cl)<-[NH3]", "[Li+].[Li+].[O-]C([O-])=O"
    smiles = [cisplatin, "N", lithium_carbonate, "[O-]C([O-])=O", "[Li+]", "[Na+].[Cl-]", "*C", "C"]
    vectors = molecule_feature(table(*smiles), MoleculeConfig(**TINY, **encoder)).vectors
    assert vectors.isfinite().all()
    assert len(vectors.unique(dim=0)) == len(smiles)


def test_one_atom_alone():
    assert molecule_feature(table("[Li+]"), MoleculeConfig(**TINY)).vectors.isfinite().all()


def test_rejects_are_absent_and_listed_from_the_cache_too(notices):
    for _ in range(2):
        notices.clear()
        feature = molecule_feature(table("CC", "C1CC", "", "nan", "CO"), MoleculeConfig(**TINY))
        assert feature.entities.tolist() == [0, 4]
        assert "2 unreadable SMILES count as absent: m1, m3" in notices.text
    with pytest.raises(InputError, match="none of the SMILES"):
        molecule_feature(table("nan"), MoleculeConfig(**TINY))
