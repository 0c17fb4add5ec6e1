"""TCA fusion inside your own DGL model, trained on sampled neighbourhoods."""

import torch
from torch import Tensor, nn

from mmkgc_dgl.dgl_import import dgl
from mmkgc_dgl.nn import TCA, CompGCN, MultimodalFusion

WIDTH = 32

# A made-up task: a drug's class needs both the family of the gene it binds and its own assay.
torch.manual_seed(0)
target, potent = torch.randint(40, (1000,)), torch.randint(2, (1000,))
g = dgl.heterograph({("drug", "binds", "gene"): (torch.arange(1000), target)})
g = dgl.AddReverse(sym_new_etype=True)(g)
g.nodes["gene"].data["x"] = torch.eye(WIDTH)[torch.arange(40) % 2]
g.nodes["drug"].data["x"] = torch.zeros(1000, WIDTH)
g.nodes["drug"].data["assay"] = torch.eye(WIDTH)[potent] + 0.1 * torch.randn(1000, WIDTH)
g.nodes["drug"].data["label"] = 2 * (target % 2) + potent


class Classifier(nn.Module):
    """Fuses what a drug's neighbourhood says with its assay."""

    def __init__(self) -> None:
        super().__init__()
        self.structure = CompGCN(WIDTH, g.etypes, layers=2)
        self.fuse = MultimodalFusion(WIDTH, 2, attention=lambda width: TCA(width, residual=True))
        self.classify = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4))

    def forward(self, blocks: list[dgl.DGLGraph]) -> Tensor:
        """[drugs, classes]"""
        nodes, _ = self.structure(blocks, blocks[0].srcdata["x"])
        assay = blocks[-1].dstnodes["drug"].data["assay"]
        return self.classify(self.fuse([nodes["drug"], assay]))


def loader(drugs: Tensor) -> dgl.dataloading.DataLoader:
    """Batches of drugs, with five neighbours per node and edge type."""
    sampler = dgl.dataloading.NeighborSampler([5, 5])
    return dgl.dataloading.DataLoader(g, {"drug": drugs}, sampler, batch_size=100, shuffle=True)


model = Classifier()
optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
for _ in range(10):
    for _, _, blocks in loader(torch.arange(800)):
        labels = blocks[-1].dstnodes["drug"].data["label"]
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(blocks), labels).backward()
        optimiser.step()

model.eval()
right = [
    model(blocks).argmax(dim=1) == blocks[-1].dstnodes["drug"].data["label"]
    for _, _, blocks in loader(torch.arange(800, 1000))
]
print(f"held-out accuracy {torch.cat(right).float().mean():.3f}")
