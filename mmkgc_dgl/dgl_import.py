"""Imports DGL for the whole package. Import this before dgllife."""

import functools
import importlib.util
import os
import sys
import types
from pathlib import Path

import torch


def _graphbolt_cannot_load() -> bool:
    """DGL 2 imports GraphBolt, which exists only for the torch versions that DGL was built with."""
    package = importlib.util.find_spec("dgl")
    if package is None or package.origin is None:
        return False
    libraries = [path.name for path in Path(package.origin).parent.glob("graphbolt/*_pytorch_*")]
    version = torch.__version__.partition("+")[0]
    return bool(libraries) and not any(f"_{version}." in name for name in libraries)


if "dgl" not in sys.modules:
    os.environ.setdefault("DGLBACKEND", "pytorch")  # or DGL prints a notice and writes ~/.dgl
    if _graphbolt_cannot_load():
        sys.modules["dgl.graphbolt"] = types.ModuleType("dgl.graphbolt")

import dgl  # noqa: E402

__all__ = ["dgl", "dgl_serves", "with_edge_lists"]


@functools.cache
def dgl_serves(device: torch.device) -> bool:
    """Whether the installed DGL can hold a graph on `device`. PyPI's builds are CPU-only."""
    try:
        dgl.graph(([0], [0])).to(device)
    except dgl.DGLError:
        return False
    return True


def with_edge_lists(graph: "dgl.DGLGraph") -> "dgl.DGLGraph":
    """A shallow copy that can list its edges, which one restricted to CSR or CSC cannot."""
    if any("coo" in formats for formats in graph.formats().values()):
        return graph.local_var()  # `clone` loses a node type that no edge type names
    return graph.formats(["coo", "csr", "csc"])
