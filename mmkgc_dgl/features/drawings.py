"""RDKit's drawing of a molecule, as the picture of a compound that has none."""

import io

from PIL import Image
from rdkit import Chem, rdBase

_SIDE = 256
_MARGIN = 0.07  # encoders such as DINOv2 crop a sixteenth off each edge


def draw(molecule: Chem.Mol) -> Image.Image:
    """RGB, on white. Those of `read_molecules` look the same however their SMILES were spelt."""
    from rdkit.Chem.Draw import rdMolDraw2D  # links to X libraries, which a server may lack

    canvas = rdMolDraw2D.MolDraw2DCairo(_SIDE, _SIDE)
    canvas.drawOptions().padding = _MARGIN
    with rdBase.BlockLogs():
        canvas.DrawMolecule(molecule)
    canvas.FinishDrawing()
    return Image.open(io.BytesIO(canvas.GetDrawingText())).convert("RGB")
