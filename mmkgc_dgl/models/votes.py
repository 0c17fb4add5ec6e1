"""A second look at any model's best candidates, in the light of the votes of similar entities."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmkgc_dgl.config import Config
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.models.base import LinkModel, ModelInputs, Scorer
from mmkgc_dgl.models.evidence import Askers, Evidence, Graph
from mmkgc_dgl.models.voters import row_blocks
from mmkgc_dgl.ops import Bonus, pair_scores

_HIDDEN = 32
_QUERIES_AT_ONCE = 128
# The log-probability of a known answer. Minus infinity would give NaN on a row of known answers.
RULED_OUT = -1e4


class Shortlist(NamedTuple):
    """A batch of queries, as the model without votes sees them.

    Attributes:
        log_probabilities: [batch, entities], among those that are not answers in train.
        candidates: [batch, k], the likeliest, in rising order of their numbers.
        measures: [batch, k, width], the evidence and then the log-probability.
    """

    log_probabilities: Tensor
    candidates: Tensor
    measures: Tensor


class WithVotes(LinkModel):
    """A trained model, plus the `Judge`'s bonus for each query's shortlist."""

    def __init__(self, model: LinkModel, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        del self.bias  # the model has it
        self.model, self.evidence = model, Evidence(inputs, config)
        self.judge = Judge(self.evidence.width + 1, 2 * inputs.num_relations)
        self._length = min(config.votes.shortlist, inputs.num_entities)

    def scorer(self) -> Scorer:
        """The model's, with a bonus."""
        return self._with_bonus(
            self.model.scorer(), self.evidence.graph(), self.evidence.entities()
        )

    def newcomer_scorer(self, features: dict[str, Feature], count: int) -> Scorer:
        """Newcomers get their voters by their features."""
        scorer, graph = self.model.newcomer_scorer(features, count), self.evidence.graph()
        return self._with_bonus(scorer, graph, self.evidence.newcomers(features, count, graph))

    def shortlists(
        self,
        scorer: Scorer,
        graph: Graph,
        askers: Askers,
        asked: Tensor,
        relations: Tensor,
        queries: Tensor,
    ) -> Iterator[tuple[slice, Shortlist]]:
        """Those of [n] askers and relations with their [n, d] queries, some rows at a time."""
        for rows in row_blocks(len(asked), len(scorer.candidates), _QUERIES_AT_ONCE):
            scores = pair_scores(queries[rows], scorer.candidates, scorer.bias, scorer.similarity)
            known = graph.links.answers_to(askers.in_graph[asked[rows]], relations[rows])
            scores[known.pairs()] = RULED_OUT
            scores = scores.log_softmax(dim=1)
            candidates = scores.topk(self._length, sorted=False).indices.sort().values
            evidence = self.evidence(graph, askers, asked[rows], relations[rows], candidates)
            own = scores.gather(1, candidates).unsqueeze(2)
            yield rows, Shortlist(scores, candidates, torch.cat([evidence, own], dim=2))

    def _with_bonus(self, scorer: Scorer, graph: Graph, askers: Askers) -> Scorer:
        def bonus(asked: Tensor, relations: Tensor, queries: Tensor, of_known: bool) -> Bonus:
            parts = [
                (found.candidates, self.judge(found.measures, relations[rows]))
                for rows, found in self.shortlists(scorer, graph, askers, asked, relations, queries)
            ]
            judged = Bonus(*map(torch.cat, zip(*parts, strict=True)))
            if not of_known:
                return judged
            # Train's answers are not judged, and no rival should gain on them by that.
            known = graph.links.answers_to(askers.in_graph[asked], relations)
            return judged.extended(known, judged.values.amax(dim=1).clamp(min=0))

        return replace(scorer, bonus=bonus)


class Judge(nn.Module):
    """A linear map and a small network over a candidate's measures, both adjusted per relation.

    It starts by giving no bonus.
    """

    def __init__(self, width: int, num_relations: int) -> None:
        super().__init__()
        self.mean, self.spread = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))
        self.hidden = nn.Linear(width, _HIDDEN)
        # Each holds the linear weights, the hidden units' biases and weights, and an offset.
        self._sizes = [width, _HIDDEN, _HIDDEN, 1]
        self.shared = nn.Parameter(torch.zeros(sum(self._sizes)))
        self.by_relation = nn.Parameter(torch.zeros(num_relations, sum(self._sizes)))

    def forward(self, measures: Tensor, relations: Tensor) -> Tensor:
        """[batch, k, width] measures and [batch] relations to [batch, k] bonuses."""
        weights = (self.shared + self.by_relation.index_select(0, relations)).unsqueeze(1)
        direct, biases, of_hidden, offset = weights.split(self._sizes, dim=2)
        x = (measures - self.mean) / self.spread
        hidden = functional.silu(self.hidden(x) + biases)
        bonus = (x @ direct.mT + hidden @ of_hidden.mT + offset).squeeze(2)
        return bonus.where(measures[..., -1] > RULED_OUT / 2, 0)
