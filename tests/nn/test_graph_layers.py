"""What CompGCN and GraphSAGE both promise to a DGL workflow."""

import pytest
import torch

from benchmarks.harness import peak_tensor_bytes
from mmkgc_dgl.dgl_import import dgl, dgl_serves
from mmkgc_dgl.nn import CompGCN, GraphSAGE
from tests.nn.graphs import small_graph


@pytest.fixture(params=["compgcn", "graphsage"])
def build(request):
    """From a graph and a number of layers, to a function of graphs and node vectors."""

    def encoder(graph, layers, width=5, device="cpu", dtype=torch.float32):
        if request.param == "graphsage":
            return GraphSAGE(width, width, layers).to(device, dtype).eval()
        module = CompGCN(width, graph.etypes, layers).to(device, dtype).eval()
        return lambda *inputs: module(*inputs)[0]

    return encoder


def random_vectors(graph):
    return {name: torch.randn(graph.num_nodes(name), 5) for name in graph.ntypes}


@pytest.mark.usefixtures("_either_route")
@pytest.mark.parametrize("idtype", [torch.int32, torch.int64])
def test_blocks_of_all_neighbours_give_the_full_graphs_vectors(build, idtype):
    graph = small_graph().astype(idtype)
    encode, vectors = build(graph, 2), random_vectors(graph)
    graph.ndata["x"] = vectors
    whole = encode(graph, vectors)
    seeds = {"gene": torch.tensor([1, 2, 0], dtype=idtype), "drug": torch.tensor([1], dtype=idtype)}
    sampler = dgl.dataloading.NeighborSampler([-1, -1])
    batches = list(dgl.dataloading.DataLoader(graph, seeds, sampler, batch_size=3))
    assert len(batches) == 2
    for _, chosen, blocks in batches:
        found = encode(blocks, blocks[0].srcdata["x"])
        for name, nodes in chosen.items():
            torch.testing.assert_close(found[name], whole[name][nodes])


@pytest.mark.usefixtures("_either_route")
def test_graphsage_is_dgls_own():
    graph, x = small_graph(), torch.randn(6, 5)
    ours, theirs = GraphSAGE(5, 4), dgl.nn.SAGEConv(5, 4, "mean")
    layer = ours.layers[0]
    layer.weight.data = torch.cat([theirs.fc_self.weight, theirs.fc_neigh.weight], dim=1)
    layer.bias.data = theirs.fc_self.bias
    torch.testing.assert_close(ours(graph, x), theirs(dgl.to_homogeneous(graph), x))


@pytest.mark.usefixtures("_either_route")
def test_gradients_in_float64(build):
    graph = small_graph()
    encode, x = build(graph, 2, dtype=torch.float64), torch.randn(6, 5, dtype=torch.float64)
    assert torch.autograd.gradcheck(lambda x: encode(graph, x), x.requires_grad_())


def test_an_edited_graph_is_indexed_again(build):
    graph = small_graph()
    encode, vectors = build(graph, 1), random_vectors(graph)
    before = encode(graph, vectors)["gene"]
    graph.add_edges(0, 2, etype=("drug", "binds", "gene"))
    assert (encode(graph, vectors)["gene"] != before).any(dim=1).tolist() == [False, False, True]


def test_graphs_of_one_direction_or_without_edges(build):
    for ends in (([0, 1], [0, 0]), ([], [])):
        graph = dgl.heterograph({("drug", "binds", "gene"): ends}, {"drug": 2, "gene": 1})
        found = build(graph, 2)(graph, random_vectors(graph))
        assert {name: len(x) for name, x in found.items()} == {"drug": 2, "gene": 1}


def test_trains_on_one_node_and_under_autocast():
    graph, x = dgl.graph(([0], [0])), torch.randn(1, 4, requires_grad=True)
    with torch.autocast("cpu", torch.bfloat16):
        CompGCN(4, graph.etypes, 2, "correlate")(graph, x)[0].sum().backward()
    assert x.grad.isfinite().all()


def test_wrong_arguments_are_named(build):
    graph = small_graph()
    encode = build(graph, 2)
    with pytest.raises(ValueError, match="'gene': 3"):
        encode(graph, {"drug": torch.ones(3, 5)})
    with pytest.raises(ValueError, match="6 nodes"):
        encode(graph, torch.ones(5, 5))
    with pytest.raises(ValueError, match="each of 2 layers"):
        encode(dgl.to_block(graph), random_vectors(graph))


def test_memory_does_not_grow_as_edges_times_width(build):
    nodes, each, width = 4000, 4000, 64
    ends = torch.randint(nodes, (100, 2, each))
    graph = dgl.heterograph(
        {("n", str(i), "n"): tuple(x) for i, x in enumerate(ends)}, {"n": nodes}
    )
    encode, x = build(graph, 1, width), torch.randn(nodes, width, requires_grad=True)
    encode(graph, x).sum().backward()
    peak = peak_tensor_bytes(lambda: encode(graph, x).sum().backward(), x.device)
    assert peak < graph.num_edges() * width * 4 / 4


def test_dgl_serves_the_cpu():
    assert dgl_serves(torch.device("cpu"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_cpu_graph_drives_vectors_on_a_gpu(build):
    graph, x, found = small_graph(), torch.randn(6, 5), []
    for device in ("cpu", "cuda"):
        torch.manual_seed(0)
        given = x.to(device).requires_grad_()
        out = build(graph, 2, device=device)(graph, given)
        found.append((out, *torch.autograd.grad(out.square().sum(), given)))
    torch.testing.assert_close(*found, check_device=False, atol=1e-4, rtol=1e-4)
