"""From a DGL heterograph of your own to predictions, and to vectors on its nodes."""

import torch

from mmkgc_dgl import KnowledgeGraph, fit
from mmkgc_dgl.dgl_import import dgl

# A made-up graph: drug i binds the genes, and treats the diseases, of family i % 10.
torch.manual_seed(0)
family = torch.arange(200) % 10
binds = (family[:, None] == torch.arange(50) % 10).nonzero(as_tuple=True)
treats = (family[:, None] == torch.arange(30) % 10).nonzero(as_tuple=True)
g = dgl.heterograph({("drug", "binds", "gene"): binds, ("drug", "treats", "disease"): treats})
g.nodes["drug"].data["assay"] = torch.eye(10)[family] + 0.1 * torch.randn(200, 10)

kg = KnowledgeGraph.from_dgl(g)
run = fit(kg, model="came", epochs=20)
print(run.predict(tail="disease::3", relation="treats", top=5))
run.write_vectors(g)
print(g.nodes["drug"].data["learned"].shape)
print(f"test MRR {run.metrics['test']['mrr']:.3f}")
