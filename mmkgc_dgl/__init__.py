"""Multimodal knowledge graph completion on DGL."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmkgc_dgl.data.graph import KnowledgeGraph
    from mmkgc_dgl.errors import InputError
    from mmkgc_dgl.inference.run import Run, load
    from mmkgc_dgl.pipeline import fit
    from mmkgc_dgl.studies.conduct import run_study

__all__ = ["InputError", "KnowledgeGraph", "Run", "fit", "load", "run_study"]

# Imported on first use, because torch alone takes a second.
_HOMES = {
    "InputError": "errors",
    "KnowledgeGraph": "data.graph",
    "Run": "inference.run",
    "fit": "pipeline",
    "load": "inference.run",
    "run_study": "studies.conduct",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
