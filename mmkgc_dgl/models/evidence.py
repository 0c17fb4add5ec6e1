"""What the train graph and the features say about a query's candidates. Nothing here is learned."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmkgc_dgl.config import Config
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.models import voters
from mmkgc_dgl.models.base import ModelInputs
from mmkgc_dgl.models.modality import Modality, ProjectedFeatures
from mmkgc_dgl.models.voters import SHARPNESS, Voters
from mmkgc_dgl.ops import AnswerLists, tally_votes
from mmkgc_dgl.ops.linear import linear

_COUNTS = 6


class Askers(NamedTuple):
    """Those whose queries are answered: the graph's entities, or newcomers.

    Attributes:
        in_graph: [askers], each one's entity, or -1.
        modalities: Their features.
        voters: Among the graph's entities.
    """

    in_graph: Tensor
    modalities: list[Modality]
    voters: Voters


class Evidence(nn.Module):
    """Measures (asker, relation, candidate). Its voters are empty until found or loaded.

    Attributes:
        width: The number of measures.
    """

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__()
        self.features = ProjectedFeatures(inputs, None)
        self._num_relations = inputs.num_relations
        self._triples, self._uses_structure = inputs.train, config.uses_structure
        blocks = sum(len(modality.blocks()) for modality in self.features.modalities)
        # The kinds: one per block of features, and then the two of `voters.by_neighbours`.
        shape = (inputs.num_entities, blocks + 2, config.votes.voters)
        self.voters = nn.Buffer(torch.zeros(shape, dtype=torch.int32))
        self.weights = nn.Buffer(torch.zeros(shape))
        self.width = 4 * shape[1] + blocks + _COUNTS

    def find_voters(self, same_features: "Evidence | None" = None) -> None:
        """Search the graph, and the features unless `same_features` has searched them."""
        graph = self.graph()
        if same_features is None:
            found = self._by_features(self.features.modalities, graph.degrees > 0)
        else:
            found = [Voters(same_features.voters[:, :-2], same_features.weights[:, :-2])]
        found += voters.by_neighbours(graph.neighbours, self.voters.shape[2])
        for buffer, tensor in zip((self.voters, self.weights), Voters.joined(found), strict=True):
            buffer.copy_(tensor)
        self.weights[:, -2:] *= self._uses_structure

    def graph(self) -> "Graph":
        """The train triples as lists, on the module's device."""
        size, device = len(self.voters), self.voters.device
        links = Queries.of(self._triples, size, self._num_relations).to(device)
        untyped = Queries.of(self._triples * torch.tensor([1, 0, 1]), size, 0).to(device)
        everyone = torch.arange(size, device=device)
        neighbours = untyped.answers_to(everyone, torch.zeros_like(everyone))
        return Graph(links, neighbours)

    def entities(self) -> Askers:
        """The graph's own entities."""
        everyone = torch.arange(len(self.voters), device=self.voters.device)
        return Askers(everyone, self.features.modalities, Voters(self.voters, self.weights))

    def newcomers(self, features: dict[str, Feature], count: int, graph: "Graph") -> Askers:
        """See `LinkModel.newcomer_scorer`. They have no neighbours to find voters by."""
        modalities = self.features.of_newcomers(features, count)
        nobody = Voters(*(x.new_zeros(count, 2, x.shape[2]) for x in (self.voters, self.weights)))
        found = Voters.joined([*self._by_features(modalities, graph.degrees > 0), nobody])
        return Askers(torch.full((count,), -1, device=self.voters.device), modalities, found)

    def forward(
        self, graph: "Graph", askers: Askers, asked: Tensor, relations: Tensor, candidates: Tensor
    ) -> Tensor:
        """[batch] askers and relations, and [batch, k] candidates, to [batch, k, width]."""
        queries = torch.arange(len(asked), device=asked.device).repeat_interleave(
            candidates.shape[1]
        )
        heads, tails = askers.in_graph[asked], candidates.flatten()
        inverses = (relations + self._num_relations) % (2 * self._num_relations)
        of_heads = [x.select(queries) for x in graph.lists(heads, relations)]
        of_tails = graph.lists(tails, inverses[queries])

        # Do those like the asker have this answer? Are those like the candidate answers already?
        asking = Voters(*(x[asked] for x in askers.voters))
        votes = [
            _votes(asking, queries, *of_tails),
            _votes(Voters(self.voters, self.weights), tails, *of_heads),
        ]
        # Answers and neighbours on each side; and whether the asker is new, or the candidate is to
        # this relation.
        counts = [lists.counts.log1p() for lists in (*of_heads, *of_tails)]
        are_new = [of_heads[1].counts == 0, of_tails[0].counts == 0]
        measures = torch.cat([*votes, torch.stack([*counts, *are_new], dim=1)], dim=1)
        cosines = [
            cosine
            for asker, pool in zip(askers.modalities, self.features.modalities, strict=True)
            for cosine in _cosines(asker, asked, pool, candidates)
        ]
        return torch.cat([measures.unflatten(0, candidates.shape), *cosines], dim=2)

    def _by_features(self, modalities: list[Modality], is_linked: Tensor) -> list[Voters]:
        pairs = zip(modalities, self.features.modalities, strict=True)
        count = self.voters.shape[2]
        return [kind for pair in pairs for kind in voters.by_features(*pair, is_linked, count)]


class Graph(NamedTuple):
    """Each train query's answers, and each entity's neighbours by any relation."""

    links: Queries
    neighbours: AnswerLists

    @property
    def degrees(self) -> Tensor:
        """[entities]"""
        return self.neighbours.counts

    def lists(self, entities: Tensor, relations: Tensor) -> tuple[AnswerLists, AnswerLists]:
        """Both lists of each of [n] queries. Those of the entity -1 are empty."""
        neighbours = self.neighbours.select(entities)
        neighbours.counts.mul_(entities >= 0)
        return self.links.answers_to(entities, relations), neighbours


def _votes(of: Voters, asked: Tensor, answers: AnswerLists, neighbours: AnswerLists) -> Tensor:
    """[pairs, 2 * kinds]: the share of each kind's vote, and its closest voter's likeness."""
    distinct, position = asked.unique(return_inverse=True)
    entities, weights = (x[distinct] for x in of)
    tallies = [
        tally_votes(entities[:, kinds], weights[:, kinds], position, lists)
        for kinds, lists in ((slice(-1), answers), (slice(-1, None), neighbours))
    ]
    sums, largest = torch.cat(tallies, dim=1).unbind(2)
    shares = sums / (weights.sum(dim=2) + 1e-6)[position]
    return torch.cat([shares.sqrt(), largest ** (1 / SHARPNESS)], dim=1)


def _cosines(askers: Modality, asked: Tensor, pool: Modality, candidates: Tensor) -> list[Tensor]:
    """For each block, [batch, k, 1]: zero where either side lacks the modality."""
    distinct, position = candidates.unique(return_inverse=True)
    sides = (x.blocks(x(rows)[0]) for x, rows in ((askers, asked), (pool, distinct)))
    units = ([functional.normalize(block, dim=1) for block in side] for side in sides)
    return [
        linear(left, right).gather(1, position).unsqueeze(2)
        for left, right in zip(*units, strict=True)
    ]
