"""CompGCN as a link predictor."""

from torch import Tensor, nn

from mmkgc_dgl.config import StructureConfig
from mmkgc_dgl.models.base import LinkModel, ModelInputs, Scorer, embedding_table
from mmkgc_dgl.nn import CompGCN, RelationalEdges


class CompGCNModel(LinkModel):
    """A CompGCN over the train edges, scored by DistMult."""

    def __init__(
        self, inputs: ModelInputs, edges: RelationalEdges, width: int, config: StructureConfig
    ) -> None:
        super().__init__(inputs.num_entities)
        self.edges = edges
        self.entities = embedding_table(inputs.num_entities, width)
        self.relations = embedding_table(2 * inputs.num_relations, width)
        self.encoder = CompGCN(width, config.layers, config.composition)
        self.dropout = nn.Dropout(0.3)

    def encode(self) -> tuple[Tensor, Tensor]:
        """[entities, width] and [2 * relations, width]."""
        return self.encoder(self.edges, self.entities, self.relations)

    def scorer(self) -> Scorer:
        """Run the encoder over the whole graph."""
        nodes, edge_types = self.encode()

        def query(entities: Tensor, relations: Tensor) -> Tensor:
            heads = self.dropout(nodes.index_select(0, entities))
            return heads * edge_types.index_select(0, relations)

        return Scorer(query, nodes, self.bias)
