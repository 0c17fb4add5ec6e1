"""Lists the best answers to a query."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from mmkgc_dgl.data.vocabulary import Vocabulary
from mmkgc_dgl.evaluation.ranks import require_numbers
from mmkgc_dgl.models import LinkModel
from mmkgc_dgl.ops import AnswerLists, top_candidates


class Predictor:
    """Holds what the queries of one run share."""

    @torch.no_grad()
    def __init__(
        self, model: LinkModel, vocabulary: Vocabulary, triples: dict[str, Tensor]
    ) -> None:
        self._scorer, self._device = model.eval().scorer(), model.device
        self._vocabulary = vocabulary
        self._triples = torch.cat(list(triples.values())).numpy()
        self._type_of = pd.factorize(vocabulary.entities["type"])[0]
        self._links: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    @torch.no_grad()
    def answer(
        self, entity: int, relation: int, top: int, include_known: bool, any_type: bool
    ) -> pd.DataFrame:
        """See `Run.predict`. `relation` is an inverse for a head query."""
        askers, answers, has_right_type = self._links_of(relation)
        known = answers[askers == entity]
        offered = np.ones_like(has_right_type) if any_type else has_right_type.copy()
        offered[known] = include_known

        asked = torch.tensor([[entity], [relation]], device=self._device)
        bias = self._scorer.bias.where(torch.from_numpy(offered).to(self._device), -torch.inf)
        zero = asked.new_zeros(1)
        nothing = AnswerLists(starts=zero, counts=zero, entities=zero[:0])
        count, scorer = int(offered.sum()), self._scorer
        scores, chosen = top_candidates(
            scorer.query(*asked),
            scorer.candidates,
            bias,
            min(top, count),
            nothing,
            scorer.similarity,
        )
        require_numbers(scores)

        numbers = chosen[0].cpu().numpy()
        rows = self._vocabulary.entities.iloc[numbers][["id", "name", "type"]]
        rows = rows.assign(score=scores[0].tolist(), known=np.isin(numbers, known))
        rows.insert(0, "rank", np.arange(1, len(rows) + 1))
        rows.attrs["candidates"] = count
        return rows.reset_index(drop=True)

    def _links_of(self, relation: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each known link's asker and answer, and which entities have the type of some answer."""
        if relation not in self._links:
            is_inverse, forward = divmod(relation, len(self._vocabulary.relations))
            heads, _, tails = self._triples[self._triples[:, 1] == forward].T
            askers, answers = (tails, heads) if is_inverse else (heads, tails)
            self._links[relation] = askers, answers, np.isin(self._type_of, self._type_of[answers])
        return self._links[relation]
