import pytest
import torch

from mmkgc_dgl.dgl_import import dgl
from mmkgc_dgl.nn import CompGCN, RelationalEdges, aggregation

COMPOSE = {
    "subtract": torch.sub,
    "multiply": torch.mul,
    "correlate": lambda x, z: torch.stack([x @ z.roll(-shift) for shift in range(len(x))]),
}
# Drugs are nodes 0 to 2 and genes 3 to 5, of which the last has no edge.
EDGES = {
    ("drug", "binds", "gene"): ([0, 1, 2, 0], [0, 0, 1, 1]),
    ("gene", "binds", "gene"): ([0], [1]),
    ("drug", "alike", "drug"): ([0, 1], [1, 1]),
}
TRIPLES = [(0, 0, 3), (1, 0, 3), (2, 0, 4), (0, 0, 4), (3, 0, 4), (0, 1, 1), (1, 1, 1)]


def edge_by_edge(layer, compose, nodes, relations):
    received = nodes.new_zeros(len(nodes), 2, nodes.shape[1])
    heads, _, tails = zip(*TRIPLES, strict=True)
    for head, relation, tail in TRIPLES:
        weight = (heads.count(head) * tails.count(tail)) ** -0.5
        received[tail, 0] += weight * compose(nodes[head], relations[relation])
        received[head, 1] += weight * compose(nodes[tail], relations[relation + 2])
    own = torch.stack([compose(node, layer.self_relation[0]) for node in nodes])
    return layer.norm(layer.by_direction(received.flatten(1)) + layer.by_self(own)).tanh()


@pytest.mark.parametrize("by_dgl", [True, False])
@pytest.mark.parametrize("composition", COMPOSE)
def test_matches_one_message_per_edge(composition, by_dgl, monkeypatch):
    monkeypatch.setattr(aggregation, "dgl_serves", lambda device: by_dgl)
    edges = RelationalEdges(dgl.heterograph(EDGES, {"drug": 3, "gene": 3}), ["binds", "alike"])
    module = CompGCN(7, composition=composition, dropout=0)
    inputs = torch.randn(6, 7, requires_grad=True), torch.randn(4, 7, requires_grad=True)
    ours = module(edges, *inputs)[0]
    expected = edge_by_edge(module.layers[0], COMPOSE[composition], *inputs)
    torch.testing.assert_close(ours, expected)
    gradients = [torch.autograd.grad(out.exp().sum(), inputs) for out in (ours, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_dgl_serves_the_cpu():
    assert aggregation.dgl_serves(torch.device("cpu"))
