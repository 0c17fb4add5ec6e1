from mmkgc_dgl.dgl_import import dgl

# Drugs are nodes 0 to 2 and genes 3 to 5, of which the last has no edge.
TRIPLES = [(0, 0, 3), (1, 0, 3), (2, 0, 4), (0, 0, 4), (3, 0, 4), (0, 1, 1), (1, 1, 1)]


def small_graph():
    edges = {
        ("drug", "binds", "gene"): ([0, 1, 2, 0], [0, 0, 1, 1]),
        ("gene", "binds", "gene"): ([0], [1]),
        ("drug", "alike", "drug"): ([0, 1], [1, 1]),
        ("gene", "unused", "drug"): ([], []),
    }
    return dgl.heterograph(edges, {"drug": 3, "gene": 3})
