"""Link prediction models, by name."""

from mmkgc_dgl.models.base import LinkModel, ModelInputs, Scorer
from mmkgc_dgl.models.bilinear import ComplEx, DistMult, DualE
from mmkgc_dgl.models.came import CamE
from mmkgc_dgl.models.conve import ConvE
from mmkgc_dgl.models.graph import CompGCNModel
from mmkgc_dgl.models.multimodal import IKRL, MTAKGR, RSME, TransAE
from mmkgc_dgl.models.translational import PairRE, RotatE, TransE

__all__ = ["MODELS", "LinkModel", "ModelInputs", "Scorer"]

# Each has its default settings in presets/models.yaml.
MODELS: dict[str, type[LinkModel]] = {
    "came": CamE,
    "transe": TransE,
    "distmult": DistMult,
    "complex": ComplEx,
    "conve": ConvE,
    "compgcn": CompGCNModel,
    "rotate": RotatE,
    "a-rotate": RotatE,
    "duale": DualE,
    "pairre": PairRE,
    "ikrl": IKRL,
    "mtakgr": MTAKGR,
    "transae": TransAE,
    "rsme": RSME,
}
