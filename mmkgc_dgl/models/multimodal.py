"""The multimodal baselines. Each takes whichever modalities the data has."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmkgc_dgl.config import Config
from mmkgc_dgl.models.base import ModelInputs
from mmkgc_dgl.models.bilinear import ComplEx
from mmkgc_dgl.models.embedding import EmbeddingModel
from mmkgc_dgl.models.modality import ProjectedFeatures
from mmkgc_dgl.models.shared_table import SharedTable
from mmkgc_dgl.models.translational import TransE
from mmkgc_dgl.nn.linear import Linear


class IKRL(EmbeddingModel):
    """TransE's distance in norm 1, summed over four pairings (Xie et al., IJCAI 2017).

    Head and tail each have a structural vector s, and a vector m that is projected from their
    features. Distances in norm 1 add up when vectors are joined, so the sum is one distance.
    """

    takes_features = True
    similarity = "manhattan"

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        self.features = ProjectedFeatures(inputs, self.settings.width, self.settings.spread)

    def views(self) -> tuple[Tensor, Tensor]:
        """Every s and every m. An entity without features has its s for both."""
        projected = self.activate(self.features(torch.zeros_like(self.entities)))
        return self.entities, projected.where(self.features.has_any, self.entities)

    def activate(self, projected: Tensor) -> Tensor:
        """IKRL's projection is linear."""
        return projected

    def candidates(self) -> Tensor:
        """`[s, m, s, m]`"""
        return torch.cat(2 * self.views(), dim=1)

    def combine(self, heads: Tensor, relations: Tensor) -> Tensor:
        """`[s, s, m, m] + r`, and `r` added to whatever else a candidate holds."""
        s, m, _, _, *rest = heads.split(self.settings.width, dim=1)
        return torch.cat([view + relations for view in (s, s, m, m, *rest)], dim=1)


class MTAKGR(IKRL):
    """IKRL's energies, and a fifth between the sums s + m (Mousselly-Sergieh et al., *SEM 2018)."""

    def activate(self, projected: Tensor) -> Tensor:
        """Its projection is a dense layer."""
        return projected.tanh()

    def candidates(self) -> Tensor:
        """`[s, m, s, m, s + m]`"""
        s, m = self.views()
        return torch.cat([s, m, s, m, s + m], dim=1)


class TransAE(TransE):
    """TransE over the codes of a multimodal autoencoder (Wang et al., IJCNN 2019).

    Each code is added to a vector of the entity's own, which is all that one without features has.
    """

    takes_features = True

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        width = self.settings.width
        self.features = ProjectedFeatures(inputs, width, self.settings.spread)
        self.encode = nn.Sequential(nn.Tanh(), Linear(width, width))
        self.decode = nn.Sequential(Linear(width, width, bias=True), nn.Tanh())
        self.restore = nn.ModuleList(Linear(width, x.width) for x in self.features.modalities)

    def candidates(self) -> Tensor:
        """[entities, width]"""
        return self.entities + self.encode(self.features(torch.zeros_like(self.entities)))

    def penalty(
        self, table: SharedTable, heads: Tensor, relations: Tensor, tails: Tensor
    ) -> Tensor:
        """N3, and the squared error of the head's features as restored from its code."""
        penalty = super().penalty(table, heads, relations, tails)
        hidden = self.decode(table.rows(heads) - self.entities.index_select(0, heads))
        for modality, restore in zip(self.features.modalities, self.restore, strict=True):
            vectors, present = modality(heads)
            error = (restore(hidden) - vectors).square().sum(dim=1) * present
            penalty = penalty + self.settings.reconstruction * error
        return penalty


class RSME(ComplEx):
    """ComplEx over a blend of structure and features, plus their cosine (Wang et al., MM 2021).

    The forget gate, which says how much a modality's cosine counts for a relation, is learned.
    """

    takes_features = True

    def __init__(self, inputs: ModelInputs, config: Config) -> None:
        super().__init__(inputs, config)
        self.features = ProjectedFeatures(inputs, self.settings.width, self.settings.spread)
        everyone = torch.arange(inputs.num_entities)
        units = [functional.normalize(x(everyone)[0], dim=1) for x in self.features.modalities]
        no_columns = torch.empty(inputs.num_entities, 0)
        self.units = nn.Buffer(torch.cat([no_columns, *units], dim=1), persistent=False)
        # A relation's gates follow its vector.
        gates = self.relations.new_zeros(len(self.relations), len(inputs.features))
        self.relations = nn.Parameter(torch.cat([self.relations.detach(), gates], dim=1))

    def candidates(self) -> Tensor:
        """The blend, beside each modality's vector at length one."""
        share = self.settings.feature_share * self.features.has_any
        blend = (1 - share) * self.entities + share * self.features(torch.zeros_like(self.entities))
        return torch.cat([blend, self.units], dim=1)

    def combine(self, heads: Tensor, relations: Tensor) -> Tensor:
        """`h * r`, beside each modality's vector times its gate."""
        width = self.settings.width
        blend, *units = heads.split([width, *(x.width for x in self.features.modalities)], dim=1)
        gates = relations[:, width:].unbind(1)
        gated = [unit * gate.unsqueeze(1) for unit, gate in zip(units, gates, strict=True)]
        return torch.cat([super().combine(blend, relations[:, :width]), *gated], dim=1)
