"""Link prediction models, by name."""

from mmkgc_dgl.errors import InputError
from mmkgc_dgl.models.base import LinkModel, ModelInputs, Scorer
from mmkgc_dgl.models.came import CamE

__all__ = ["MODELS", "LinkModel", "ModelInputs", "Scorer", "model_class"]

MODELS = {"came": CamE}


def model_class(name: str) -> type[CamE]:
    """The model of this name."""
    if name not in MODELS:
        raise InputError(f"unknown model {name!r}; choose from {', '.join(MODELS)}")
    return MODELS[name]
