"""Lists the best answers to a batch of queries."""

from functools import cached_property

import pandas as pd
import torch
from torch import Tensor

from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.data.vocabulary import Vocabulary
from mmkgc_dgl.evaluation.ranks import require_numbers
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.models import LinkModel, Scorer
from mmkgc_dgl.ops import AnswerLists, top_candidates


class Predictor:
    """Holds what the queries of one run share."""

    def __init__(
        self, model: LinkModel, vocabulary: Vocabulary, triples: dict[str, Tensor]
    ) -> None:
        self._model, self._vocabulary = model, vocabulary
        self._triples = torch.cat(list(triples.values()))
        self._type_of = torch.from_numpy(pd.factorize(vocabulary.entities["type"])[0])
        self._links: dict[int, tuple[Queries, Tensor]] = {}

    @torch.no_grad()
    def answer(
        self,
        askers: Tensor,
        relation: int,
        top: int,
        include_known: bool,
        any_type: bool,
        newcomers: dict[str, Feature] | None = None,
    ) -> tuple[pd.DataFrame, Tensor]:
        """Answer (asker, relation, ?) for each of the [n] askers.

        Args:
            askers: The run's entities, or the numbers 0 to n - 1 of newcomers.
            relation: An inverse for a head query.
            top: The most rows for each asker.
            include_known: Also list known answers.
            any_type: Also list entities of other types.
            newcomers: The askers' features, if they are not the run's entities.

        Returns:
            The columns of `Run.predict` after `asker`, a position in `askers`; and the [n] numbers
            of candidates that were ranked.
        """
        links, has_right_type = self._links_of(relation)
        relations = torch.full_like(askers, relation)
        known = links.answers_to(askers, relations)
        nothing = known._replace(counts=torch.zeros_like(known.counts))
        self._model.eval()
        if newcomers is None:
            scorer = self._scorer
        else:
            scorer, known = self._model.newcomer_scorer(newcomers, len(askers)), nothing
        excluded = nothing if include_known else known
        offered = has_right_type | any_type

        device = self._model.device
        asked = askers.to(device), relations.to(device)
        queries = scorer.encode(*asked)
        scores, chosen = top_candidates(
            queries,
            scorer.candidates,
            scorer.bias.where(offered.to(device), -torch.inf),
            min(top, int(offered.sum())),
            AnswerLists(*(tensor.to(device) for tensor in excluded)),
            scorer.similarity,
            scorer.bonus(*asked, queries, include_known),
        )
        require_numbers(scores)
        return self._table(scores.cpu(), chosen.cpu(), known), offered.sum() - excluded.counts

    def triples_of(self, relation: int) -> Tensor:
        """The [n, 3] triples of a relation, from every part."""
        return self._triples[self._triples[:, 1] == relation]

    @cached_property
    def _scorer(self) -> Scorer:
        return self._model.scorer()

    def _links_of(self, relation: int) -> tuple[Queries, Tensor]:
        """The known answers, and a bool [entities]: which have the type of some answer."""
        if relation not in self._links:
            num_relations = len(self._vocabulary.relations)
            is_inverse, forward = divmod(relation, num_relations)
            triples = self.triples_of(forward)
            types = self._type_of[triples[:, 0 if is_inverse else 2]].unique()
            links = Queries.of(triples, len(self._type_of), num_relations)
            self._links[relation] = links, torch.isin(self._type_of, types)
        return self._links[relation]

    def _table(self, scores: Tensor, chosen: Tensor, known: AnswerLists) -> pd.DataFrame:
        """A row for each place of the [askers, top] lists that a candidate fills."""
        filled = scores > -torch.inf
        askers, places = filled.nonzero().T
        answers = chosen[filled]
        owners, entities = known.pairs()
        is_known = torch.isin(askers << 32 | answers, owners << 32 | entities)
        rows = self._vocabulary.entities[["id", "name", "type"]].iloc[answers.numpy()]
        rows = rows.assign(score=scores[filled].double().numpy(), known=is_known.numpy())
        rows.insert(0, "rank", places.numpy() + 1)
        rows.insert(0, "asker", askers.numpy())
        return rows.reset_index(drop=True)
