"""Teaches a `Judge` what votes are worth, on train triples that a pilot model was not shown.

The model itself knows the train triples by heart, so on those no vote would seem to be needed.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from mmkgc_dgl.config import Config
from mmkgc_dgl.data.queries import Queries, with_inverses
from mmkgc_dgl.data.splits import pair_groups
from mmkgc_dgl.models import LinkModel, ModelInputs
from mmkgc_dgl.models.votes import RULED_OUT, Judge, WithVotes
from mmkgc_dgl.notices import log, progress
from mmkgc_dgl.ops.steady import steady_cpu
from mmkgc_dgl.seeding import seeded

# Each pilot lacks a share of the links, and every triple of a share of the entities.
_PAIRS_HIDDEN, _ENTITIES_HIDDEN = 0.1, 0.03
_ENOUGH_EXAMPLES = 16_000
_STEPS, _BATCH_SIZE, _LEARNING_RATE = 300, 256, 0.02
# These hold each relation's weights near the shared ones, and all near zero.
_SHRINKAGE, _DECAY = 150, 5


class Examples(NamedTuple):
    """Hidden triples. The last of each one's k + 1 places stands for all who are not shortlisted.

    Attributes:
        measures: [n, k, width]
        relations: [n]
        log_probabilities: [n, k + 1], by the pilot.
        answers: [n] places.
    """

    measures: Tensor
    relations: Tensor
    log_probabilities: Tensor
    answers: Tensor


def add_votes(
    model: LinkModel,
    inputs: ModelInputs,
    config: Config,
    train_pilot: Callable[[ModelInputs], LinkModel],
    by_pairs: bool,
) -> WithVotes:
    """The trained `model` with voters and a judge. `train_pilot` trains its like afresh.

    `by_pairs` hides all triples between two entities together, and otherwise row by row.
    """
    with seeded(config.seed, *b"votes"):
        voted = WithVotes(model, inputs, config).to(model.device).eval()
        voted.evidence.find_voters()
        known = Queries.of(inputs.train, inputs.num_entities, inputs.num_relations)
        found: list[Examples] = []
        wanted = _ENOUGH_EXAMPLES
        for shown, hidden in _folds(inputs, config.votes.pilots, by_pairs):
            pilot = WithVotes(train_pilot(shown), shown, config).to(model.device).eval()
            pilot.evidence.find_voters(voted.evidence)
            found += _examples(pilot, _sample(hidden, wanted), known)
            if (wanted := wanted - len(hidden)) <= 0:
                break
        if found:
            examples = Examples(*map(torch.cat, zip(*found, strict=True)))
            _teach(voted.judge, examples)
            log.info(f"votes: weighed on {len(examples.answers):,} queries hidden from the pilots")
    return voted


def _folds(inputs: ModelInputs, count: int, by_pairs: bool) -> Iterator[tuple[ModelInputs, Tensor]]:
    """What each pilot is shown, and the [n, 3] triples and inverses that it is then asked."""
    groups = pair_groups(inputs.train) if by_pairs else torch.arange(len(inputs.train))
    turn_of_triple = (torch.rand(int(groups.max()) + 1) / _PAIRS_HIDDEN).floor()[groups]
    turn_of_entity = (torch.rand(inputs.num_entities) / _ENTITIES_HIDDEN).floor()
    may_be_cold = torch.isin(torch.arange(inputs.num_entities), inputs.like_newcomers)
    has_edgeless = bool((inputs.degrees() == 0).any())
    for turn in range(count):
        is_cold = (turn_of_entity == turn) & may_be_cold
        is_hidden = (turn_of_triple == turn) | is_cold[inputs.train[:, [0, 2]]].any(dim=1)
        hidden = with_inverses(inputs.train[is_hidden], inputs.num_relations)
        # A newcomer only asks. An entity without edges is an answer only where the graph has such.
        hidden = hidden[~is_cold[hidden[:, 2]] | has_edgeless]
        if len(hidden) and not is_hidden.all():
            yield replace(inputs, train=inputs.train[~is_hidden]), hidden


def _sample(triples: Tensor, count: int) -> Tensor:
    """At most `count`, with more than their share for rare relations, which have weights too."""
    if len(triples) <= count:
        return triples
    chances = triples[:, 1].bincount().rsqrt()[triples[:, 1]]
    return triples[chances.multinomial(count).sort().values]


@torch.no_grad()
def _examples(pilot: WithVotes, triples: Tensor, known: Queries) -> Iterator[Examples]:
    heads, relations, tails = triples.to(pilot.device).T.contiguous()
    others = known.to(pilot.device).answers_to(heads, relations)
    scorer, evidence = pilot.model.scorer(), pilot.evidence
    asked = heads, relations, scorer.encode(heads, relations)
    for rows, found in pilot.shortlists(scorer, evidence.graph(), evidence.entities(), *asked):
        # As in the ranking, a query's other answers do not count against this one.
        scores, answers = found.log_probabilities, tails[rows, None]
        of_answers = scores.gather(1, answers)
        scores[others.select(rows).pairs()] = RULED_OUT
        listed = scores.scatter_(1, answers, of_answers).gather(1, found.candidates)
        rest = scores.scatter_(1, found.candidates, RULED_OUT).logsumexp(dim=1, keepdim=True)
        places = functional.pad(found.candidates == answers, (0, 1), value=True).byte().argmax(1)
        yield Examples(found.measures, relations[rows], torch.cat([listed, rest], dim=1), places)


def _teach(judge: Judge, examples: Examples) -> None:
    sample = examples.measures[:: max(len(examples.answers) // 1024, 1)].flatten(0, 1)
    sample = sample[sample[:, -1] > RULED_OUT / 2]
    judge.mean.copy_(sample.mean(dim=0))
    # Without the floor, a measure that is nearly always zero would loom large.
    judge.spread.copy_(sample.std(dim=0, correction=0).clamp(min=0.3))
    count, device = len(examples.answers), sample.device
    optimiser = torch.optim.Adam(judge.parameters(), fused=True)
    with steady_cpu(device):
        for step in progress(range(_STEPS), "weighing votes"):
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / _STEPS)
            rows = torch.randint(count, (min(_BATCH_SIZE, count),)).to(device)
            batch = Examples(*(x.index_select(0, rows) for x in examples))
            bonus = functional.pad(judge(batch.measures, batch.relations), (0, 1))
            loss = functional.cross_entropy(batch.log_probabilities + bonus, batch.answers)
            sizes = sum(weights.square().sum() for weights in judge.parameters())
            penalty = _DECAY * sizes + _SHRINKAGE * judge.by_relation.square().sum()
            (loss + penalty / count).backward()
            optimiser.step()
            optimiser.zero_grad()
