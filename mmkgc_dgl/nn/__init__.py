"""Layers for any torch model. Importing them needs neither DGL, RDKit nor transformers."""

from mmkgc_dgl.nn.compgcn import CompGCN
from mmkgc_dgl.nn.conv_branch import ConvBranch
from mmkgc_dgl.nn.fusion import MultimodalFusion
from mmkgc_dgl.nn.graphsage import GraphSAGE
from mmkgc_dgl.nn.tca import TCA

__all__ = ["TCA", "CompGCN", "ConvBranch", "GraphSAGE", "MultimodalFusion"]
