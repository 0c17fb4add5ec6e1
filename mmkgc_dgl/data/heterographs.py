"""Converts between numbered triples and a heterograph whose edges have a mask for each part."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from mmkgc_dgl.data.splits import PARTS
from mmkgc_dgl.data.vocabulary import Vocabulary
from mmkgc_dgl.dgl_import import dgl

EdgeType = tuple[str, str, str]
MASKS = {part: f"{part}_mask" for part in PARTS}


def build(vocabulary: Vocabulary, triples: dict[str, Tensor]) -> "dgl.DGLGraph":
    """A node type per entity type, and an edge type per head type, relation and tail type."""
    rows_of = vocabulary.type_rows
    types, sizes = list(rows_of), [len(rows) for rows in rows_of.values()]
    type_of = np.repeat(np.arange(len(types)), sizes)
    heads, relations, tails = torch.cat([triples[part] for part in PARTS]).numpy().T
    part_of = np.repeat(np.arange(3, dtype=np.int8), [len(triples[part]) for part in PARTS])
    shape = (len(types), len(vocabulary.relations), len(types))
    kinds = pd.Series(np.ravel_multi_index((type_of[heads], relations, type_of[tails]), shape))

    edges, parts = {}, {}
    for kind, rows in kinds.groupby(kinds).indices.items():
        head_type, relation, tail_type = np.unravel_index(kind, shape)
        etype = (types[head_type], vocabulary.relations[relation], types[tail_type])
        edges[etype] = (
            torch.from_numpy(heads[rows] - rows_of[etype[0]].start),
            torch.from_numpy(tails[rows] - rows_of[etype[2]].start),
        )
        parts[etype] = torch.from_numpy(part_of[rows])
    graph = dgl.heterograph(edges, dict(zip(types, sizes, strict=True)))
    for etype, part_of_edge in parts.items():
        for index, mask in enumerate(MASKS.values()):
            graph.edges[etype].data[mask] = part_of_edge == index
    return graph


def numbered_edges(
    graph: "dgl.DGLGraph", vocabulary: Vocabulary
) -> Iterator[tuple[EdgeType, Tensor]]:
    """Each edge type that is a relation and has edges, with them as [edges, 3] triples."""
    numbers = {name: number for number, name in enumerate(vocabulary.relations)}
    for etype in filter(graph.num_edges, graph.canonical_etypes):
        head_type, relation, tail_type = etype
        if relation in numbers:
            heads, tails = (ends.long() for ends in graph.edges(etype=etype))
            heads = heads + vocabulary.type_rows[head_type].start
            tails = tails + vocabulary.type_rows[tail_type].start
            yield etype, torch.stack([heads, torch.full_like(heads, numbers[relation]), tails], 1)


def masked_triples(graph: "dgl.DGLGraph", vocabulary: Vocabulary) -> list[Tensor]:
    """The [n, 3] triples of train, valid and test."""
    edges = dict(numbered_edges(graph, vocabulary))
    return [
        torch.cat([rows[graph.edges[etype].data[mask]] for etype, rows in edges.items()])
        for mask in MASKS.values()
    ]


def mark_parts(graph: "dgl.DGLGraph", vocabulary: Vocabulary, triples: dict[str, Tensor]) -> None:
    """Mask the edges that are each part's triples."""
    shape = (len(vocabulary.entities), len(vocabulary.relations), len(vocabulary.entities))

    def keys(rows: Tensor) -> np.ndarray:
        return np.ravel_multi_index(tuple(rows.numpy().T), shape)

    known = {part: pd.Index(keys(rows)) for part, rows in triples.items()}
    for etype, rows in numbered_edges(graph, vocabulary):
        for part, mask in MASKS.items():
            graph.edges[etype].data[mask] = torch.from_numpy(
                known[part].get_indexer(keys(rows)) >= 0
            )
