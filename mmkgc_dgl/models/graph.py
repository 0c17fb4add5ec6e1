"""Graph encoders as link predictors. They also pre-train CamE's structural vectors."""

from abc import abstractmethod

import torch
from torch import Tensor, nn

from mmkgc_dgl.config import Config
from mmkgc_dgl.models.base import LinkModel, ModelInputs, Scorer, embedding_table
from mmkgc_dgl.nn import CompGCN, GraphSAGE
from mmkgc_dgl.nn.compgcn import REVERSE


class GraphModel(LinkModel):
    """An encoder over the train edges and their inverses, scored by DistMult with a bias."""

    learns_bias = True

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        from mmkgc_dgl.dgl_import import dgl

        super().__init__(inputs, config)
        self.entities = embedding_table(inputs.num_entities, config.embedding.width)
        self.dropout = nn.Dropout(config.embedding.dropout)
        numbers = range(inputs.num_relations)
        self.names = [f"{prefix}{number}" for prefix in ("", REVERSE) for number in numbers]

        heads, relations, tails = inputs.train[inputs.train[:, 1].argsort(stable=True)].T
        sizes = relations.bincount(minlength=inputs.num_relations).tolist()
        ends = [*torch.stack([heads, tails]).split(sizes, dim=1)]
        ends += [pair.flip(0) for pair in ends]
        edges = {
            ("entity", name, "entity"): tuple(pair)
            for name, pair in zip(self.names, ends, strict=True)
        }
        self.graph = dgl.heterograph(edges, {"entity": inputs.num_entities})

    @abstractmethod
    def encode(self) -> tuple[Tensor, Tensor]:
        """[entities, width] and [2 * relations, width]."""

    def scorer(self) -> Scorer:
        """Run the encoder over the whole graph."""
        nodes, edge_types = self.encode()

        def query(entities: Tensor, relations: Tensor) -> Tensor:
            heads = self.dropout(nodes.index_select(0, entities))
            return heads * edge_types.index_select(0, relations)

        return Scorer(query, nodes, self.bias)


class CompGCNModel(GraphModel):
    """CompGCN (Vashishth et al., ICLR 2020)."""

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        shape = config.structure
        width = config.embedding.width
        self.encoder = CompGCN(width, self.names, shape.layers, shape.composition, shape.dropout)

    def encode(self) -> tuple[Tensor, Tensor]:
        """The encoder updates the relations too."""
        return self.encoder(self.graph, self.entities)


class GraphSAGEModel(GraphModel):
    """GraphSAGE, beside a plain table of relations."""

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        width = config.embedding.width
        self.encoder = GraphSAGE(width, width, config.structure.layers, config.structure.dropout)
        self.relations = embedding_table(2 * inputs.num_relations, width)

    def encode(self) -> tuple[Tensor, Tensor]:
        """The encoder updates only the entities."""
        return self.encoder(self.graph, self.entities), self.relations


ENCODERS = {"compgcn": CompGCNModel, "graphsage": GraphSAGEModel}
