"""For each model that PyKEEN also has: PyKEEN's version, holding the same weights."""

import math
from typing import Any

import torch
from pykeen import models
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from mmkgc_dgl.settings import Settings

# The settings under which both libraries compute one function.
SHARED: dict[str, Settings] = {
    "transe": {"embedding": {"norm": 1}},
    "distmult": {},
    "complex": {"embedding": {"relation_prediction": 0.0}},
    "conve": {},
    "compgcn": {"structure": {"layers": 1, "composition": "multiply"}},
    "rotate": {"embedding": {"norm": 2}},  # PyKEEN's RotatE has no other
    "pairre": {},
}


@torch.no_grad()
def twin(name: str, ours: Any, train: Tensor, num_relations: int) -> Any:
    """PyKEEN's model `name` with inverse relations, whose scores are those of `ours`."""
    count, width = ours.entities.shape
    factory = CoreTriplesFactory(train, count, num_relations, create_inverse_triples=True)
    options: dict[str, Any] = {"triples_factory": factory, "loss": "crossentropy", "random_seed": 0}
    if name == "compgcn":
        return _compgcn(ours, width, options)
    if name == "conve":
        return _conve(ours, width, options)

    entities, relations = ours.entities, _interleave(ours.relations)
    if name == "rotate":
        relations = torch.cat([(math.pi * relations).cos(), (math.pi * relations).sin()], dim=1)
    if name in ("complex", "rotate"):
        entities, relations = (torch.stack(x.chunk(2, dim=1), dim=2) for x in (entities, relations))
        width //= 2
    if name in ("complex", "distmult"):
        options["regularizer"] = None
    theirs = models.model_resolver.make(name, embedding_dim=width, **options)
    _fill(theirs.entity_representations, [entities])
    _fill(theirs.relation_representations, relations.chunk(2 if name == "pairre" else 1, dim=1))
    return theirs


def _conve(ours: Any, width: int, options: dict[str, Any]) -> Any:
    _, rows, columns = ours.image
    image = {"embedding_height": rows // 2, "embedding_width": columns}
    theirs: Any = models.ConvE(embedding_dim=width, **image, **options)
    _fill(theirs.entity_representations, [ours.entities, ours.bias])
    _fill(theirs.relation_representations, [_interleave(ours.relations)])
    norm, _, convolution, filter_norm, *_ = theirs.interaction.hr2d
    projection, _, output_norm, _ = theirs.interaction.hr1d
    norm.load_state_dict(ours.convolve[0].state_dict())
    filter_norm.load_state_dict(ours.convolve[2].state_dict())
    output_norm.load_state_dict(ours.project[2].state_dict())
    for layer, source in ((convolution, ours.convolve[1]), (projection, ours.project[0])):
        layer.weight.copy_(source.weight)
        layer.bias.zero_()
    return theirs


def _compgcn(ours: Any, width: int, options: dict[str, Any]) -> Any:
    """PyKEEN's has no bias per candidate, so that of `ours` is set to zero."""
    ours.bias.zero_()
    layer = {"composition": "multiplication", "edge_weighting": "inverse_in_degree"}
    encoder = {"layer_kwargs": {**layer, "activation": "tanh"}}
    theirs: Any = models.CompGCN(embedding_dim=width, encoder_kwargs=encoder, **options)
    combined = theirs.entity_representations[0].combined
    tables = combined.entity_representations, combined.relation_representations
    _fill(tables, [ours.entities, _interleave(ours.encoder.relations)])
    source, target = ours.encoder.layers[0], combined.layers[0]
    weights = *source.by_direction.weight.chunk(2, dim=1), source.by_self.weight
    for into, weight in zip((target.w_fwd, target.w_bwd, target.w_loop), weights, strict=True):
        into.copy_(3 * weight.T)  # PyKEEN takes the mean of the three
    target.self_loop.copy_(source.self_relation)
    target.w_rel.weight.copy_(source.next_relation.weight)
    target.bn.load_state_dict(source.norm.state_dict())
    return theirs


def _interleave(relations: Tensor) -> Tensor:
    """PyKEEN puts each inverse after its relation."""
    return torch.stack(relations.chunk(2), dim=1).flatten(0, 1)


def _fill(representations: Any, tables: Any) -> None:
    for representation, table in zip(representations, tables, strict=True):
        weight = next(representation.parameters())
        weight.copy_(table.reshape(weight.shape))
