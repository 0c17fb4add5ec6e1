"""Fig. 1 of the CamE paper: do similar molecules relate to an entity in the same way?

A diamond is two entities with molecules, e1 and e2, that have a common neighbour e0, and that are
linked to e3 by the relations r1 and r2. It counts once, however many e0 close it.
"""

from functools import partial

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from mmkgc_dgl.data.graph import KnowledgeGraph
from mmkgc_dgl.data.queries import with_inverses
from mmkgc_dgl.devices import choose_device
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.notices import log
from mmkgc_dgl.pipeline import gather_inputs
from mmkgc_dgl.studies import plots
from mmkgc_dgl.studies.lab import Lab
from mmkgc_dgl.studies.results import Results, over_seeds

_SHARES = (1.0, 0.5, 0.2, 0.1, 0.05, 0.01)  # the last is the paper's 100 of 10,000
# Of each kind: the pairs of edges to try, the diamonds to keep, and those in one seed's sample.
_TRIED, _KEPT, _SAMPLED = 2_000_000, 50_000, 5_000
_AT_ONCE = 4096


def diamonds(lab: Lab) -> Results:
    """The share of r1 = r2 in a balanced sample, and among its most similar e1 and e2."""
    # Whatever the model is, since one that takes no features would get no molecules.
    others = [{x: layer[x] for x in layer if x != "model"} for layer in lab.layers]
    _, config, kg = lab.variant({}, *others, {"modalities": ["molecule"]})
    inputs = gather_inputs(kg, config, config.vectors, choose_device(config.device))
    feature = inputs.features["molecule"]
    finder = DiamondFinder(kg, feature.entities.numpy())
    kinds = [finder.find(same, np.random.default_rng(config.seed)) for same in (True, False)]
    found = f"{len(kinds[0]):,} diamonds with the same relation and {len(kinds[1]):,} with another"
    if not (size := min(*map(len, kinds), _SAMPLED)):
        raise InputError(f"{config.data}: found {found}, but the test needs both kinds")
    log.info(f"drawing from {found}")

    similarities, records = [_similarities(feature, pairs) for pairs in kinds], []
    for seed in lab.seeds:
        random = np.random.default_rng(seed)
        # With replacement, so that a graph with few diamonds shows its uncertainty.
        sample = np.concatenate([random.choice(values, size) for values in similarities])
        is_same = np.lexsort([random.random(2 * size), -sample]) < size  # ties fall at random
        for share in _SHARES:
            top = is_same[: max(round(share * 2 * size), 1)]
            among = {"most_similar": share, "diamonds": len(top), **finder.corners}
            records.append({**among, "seed": seed, "same_relation": top.mean()})
    rows = pd.DataFrame(records)
    table = over_seeds(rows, *among)
    return Results(rows, table, partial(plots.diamonds, table))


class DiamondFinder:
    """Samples the diamonds of all three parts, in memory that grows only with the triples.

    Attributes:
        corners: What e0 and e3 may be, in words.
    """

    def __init__(self, kg: KnowledgeGraph, molecules: np.ndarray) -> None:
        edges = with_inverses(torch.cat(list(kg.triples.values())), kg.num_relations).numpy()
        has_molecule = np.isin(np.arange(kg.num_entities), molecules)
        edges = edges[has_molecule[edges[:, 0]] & (edges[:, 0] != edges[:, 2])]
        starts, _, ends = edges.T

        types = kg.vocabulary.entities["type"]
        wanted = {"e0": has_molecule, "e3": ~types.isin(types[has_molecule]).to_numpy()}
        self.corners = {"e0": "another molecule", "e3": "another type"}
        for corner, allowed in wanted.items():
            if not allowed[ends].any():
                kind = self.corners[corner]
                log.warning(f"no molecule is linked to {kind}, so {corner} is any common neighbour")
                wanted[corner], self.corners[corner] = np.ones_like(allowed), "any neighbour"

        self._may_close = closes = wanted["e0"]
        shape = (kg.num_entities, kg.num_entities)
        self._neighbours = sparse.csr_array((closes[ends], (starts, ends)), shape)
        self._neighbours.eliminate_zeros()
        # Sorted by e3, then by relation, so that an edge's partners of either kind are one range.
        self._e3, relations, self._e1 = np.unique(edges[wanted["e3"][ends], ::-1], axis=0).T
        keys = self._e3 * 2 * kg.num_relations + relations
        self._relation_ends = np.searchsorted(keys, keys, side="right")

    def find(self, same: bool, random: np.random.Generator) -> np.ndarray:
        """[n, 2]: e1 and e2 of distinct diamonds, drawn evenly from those of one kind."""
        firsts, stops = np.arange(len(self._e3)) + 1, self._relation_ends
        if not same:
            firsts, stops = stops, np.searchsorted(self._e3, self._e3, side="right")
        # The pairs of edges are numbered, and never listed: a hub alone has millions.
        totals, total = np.cumsum(stops - firsts), int(np.sum(stops - firsts))
        drawn = random.choice(total, min(total, _TRIED), replace=False)
        found = [np.empty((0, 2), dtype=np.int64)]
        for start in range(0, len(drawn), _AT_ONCE):
            numbers = drawn[start : start + _AT_ONCE]
            edges = np.searchsorted(totals, numbers, side="right")
            e1, e2 = self._e1[edges], self._e1[stops[edges] - (totals[edges] - numbers)]
            common = (self._neighbours[e1] * self._neighbours[e2]).sum(axis=1)
            is_closed = common > self._may_close[self._e3[edges]]  # e3 itself is no e0
            found.append(np.stack([e1, e2], axis=1)[is_closed & (e1 != e2)])
            if sum(map(len, found)) >= _KEPT:
                break
        return np.concatenate(found)[:_KEPT]


def _similarities(feature: Feature, pairs: np.ndarray) -> np.ndarray:
    """The inner product of each pair's vectors, as in the paper."""
    rows = pd.Index(feature.entities.numpy()).get_indexer(pairs.ravel()).reshape(-1, 2)
    chunks = torch.from_numpy(rows).split(_AT_ONCE)
    return torch.cat([feature.vectors[x].float().prod(dim=1).sum(dim=1) for x in chunks]).numpy()
