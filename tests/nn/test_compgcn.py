import pytest
import torch

from mmkgc_dgl.dgl_import import dgl
from mmkgc_dgl.nn import CompGCN
from tests.nn.graphs import TRIPLES, small_graph

COMPOSE = {
    "subtract": torch.sub,
    "multiply": torch.mul,
    "correlate": lambda x, z: torch.stack([x @ z.roll(-shift) for shift in range(len(x))]),
}
NAMES = ["binds", "alike", "rev_binds", "rev_alike", "unused", "rev_unused"]


def edge_by_edge(layer, compose, nodes, relations):
    received = nodes.new_zeros(len(nodes), 2, nodes.shape[1])
    heads, _, tails = zip(*TRIPLES, strict=True)
    for head, relation, tail in TRIPLES:
        received[tail, 0] += compose(nodes[head], relations[relation]) / tails.count(tail)
        received[head, 1] += compose(nodes[tail], relations[relation + 2]) / heads.count(head)
    own = torch.stack([compose(node, layer.self_relation[0]) for node in nodes])
    return layer.norm(layer.by_direction(received.flatten(1)) + layer.by_self(own)).tanh()


@pytest.mark.usefixtures("_either_route")
@pytest.mark.parametrize("composition", COMPOSE)
def test_matches_one_message_per_edge(composition):
    module = CompGCN(7, NAMES, composition=composition, dropout=0)
    inputs = torch.randn(6, 7, requires_grad=True), module.relations
    ours = module(dgl.AddReverse(sym_new_etype=True)(small_graph()), inputs[0])[0]
    expected = edge_by_edge(module.layers[0], COMPOSE[composition], *inputs)
    torch.testing.assert_close(ours, expected)
    gradients = [torch.autograd.grad(out.exp().sum(), inputs) for out in (ours, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_an_edge_type_without_a_vector_is_named():
    with pytest.raises(ValueError, match="unknown type 'alike'"):
        CompGCN(4, ["binds"])(small_graph(), torch.ones(6, 4))


def test_types_in_a_field_are_not_taken_for_one_relation():
    graph = dgl.to_homogeneous(small_graph())
    with pytest.raises(ValueError, match="as a heterograph"):
        CompGCN(4, graph.etypes)(graph, torch.ones(6, 4))


def test_half_precision_and_a_graph_without_edge_lists():
    graph, x = small_graph().formats("csc"), torch.randn(6, 4).bfloat16()
    assert CompGCN(4, NAMES).bfloat16()(graph, x)[0].dtype == torch.bfloat16
