"""The loss of a batch of queries, against every entity or against a sample of them."""

import math

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from mmkgc_dgl.config import TrainingConfig
from mmkgc_dgl.data.queries import Queries
from mmkgc_dgl.models import Scorer
from mmkgc_dgl.ops import AnswerLists, answer_loss, pair_scores

# Beyond this many scores (1 GB), a batch is scored in parts, each computed again on the way back.
_MOST_SCORES = 1 << 28


def batch_loss(scorer: Scorer, batch: Queries, config: TrainingConfig) -> Tensor:
    """The weighted mean of the queries' losses."""
    queries = scorer.query(batch.entities, batch.relations)
    objective = _against_sample if config.negatives else _against_all
    losses = objective(scorer, queries, batch.answers, config)
    if scorer.penalty is not None:
        losses = losses + scorer.penalty(batch.entities, batch.relations, _draw(batch.answers))
    weights = batch.answers.counts.float() ** config.answer_weighting
    return (losses * weights).sum() / weights.sum()


def starting_bias(queries: Queries, num_entities: int, config: TrainingConfig) -> float:
    """The log-odds of a label, which a binary loss would spend its first epochs learning."""
    if config.loss != "binary":
        return 0.0
    answers = len(queries.answers.entities) / len(queries)
    return -math.log(config.negatives or num_entities / answers)


def _against_all(
    scorer: Scorer, queries: Tensor, answers: AnswerLists, config: TrainingConfig
) -> Tensor:
    def losses(rows: slice) -> Tensor:
        scores = pair_scores(queries[rows], scorer.candidates, scorer.bias, scorer.similarity)
        softmax = config.loss == "softmax"
        return answer_loss(
            scores, answers.select(rows), softmax, config.label_smoothing, consume=True
        )

    size = max(_MOST_SCORES // len(scorer.candidates), 1)
    parts = [slice(start, start + size) for start in range(0, len(queries), size)]
    if len(parts) == 1:
        return losses(parts[0])
    return torch.cat(
        [checkpoint(losses, rows, use_reentrant=False, preserve_rng_state=False) for rows in parts]
    )


def _against_sample(
    scorer: Scorer, queries: Tensor, answers: AnswerLists, config: TrainingConfig
) -> Tensor:
    """One of each query's answers against shared negatives, less those that answer that query."""
    negatives = torch.randint(len(scorer.candidates), (config.negatives,), device=queries.device)
    chosen, count = torch.cat([_draw(answers), negatives]), len(queries)
    vectors, bias = scorer.candidates.index_select(0, chosen), scorer.bias.index_select(0, chosen)
    scores = pair_scores(queries, vectors, bias, scorer.similarity).float()
    scores = torch.cat([scores.diagonal().unsqueeze(1), scores[:, count:]], dim=1)
    counted = functional.pad(~answers.contain(negatives), (1, 0), value=True)
    if config.loss == "adversarial":
        return _adversarial(scores, counted, config)

    sizes = counted.sum(dim=1, keepdim=True)
    labels = counted * (config.label_smoothing / sizes)
    labels[:, 0] += 1 - config.label_smoothing
    if config.loss == "softmax":
        log_mass = scores.masked_fill(~counted, -torch.inf).logsumexp(dim=1)
        return log_mass - (labels * scores).sum(dim=1)
    each = functional.binary_cross_entropy_with_logits(scores, labels, reduction="none")
    return (each * counted / sizes).sum(dim=1)


def _adversarial(scores: Tensor, counted: Tensor, config: TrainingConfig) -> Tensor:
    """RotatE's Eq. 4 to 6, for rows of an answer's score and then the negatives'."""
    answer, negatives = scores[:, 0] + config.margin, scores[:, 1:] + config.margin
    hardness = config.adversarial_temperature * negatives.detach()
    weights = hardness.masked_fill(~counted[:, 1:], -1e30).softmax(dim=1) * counted[:, 1:]
    return functional.softplus(-answer) + (weights * functional.softplus(negatives)).sum(dim=1)


def _draw(answers: AnswerLists) -> Tensor:
    """One answer of each query, at random."""
    draws = torch.randint_like(answers.counts, 1 << 62)
    return answers.entities[answers.starts + draws % answers.counts]
