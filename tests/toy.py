"""A small graph that can be learned: each drug inhibits the genes of its family."""

import pandas as pd
import torch
import transformers
from PIL import Image

FAMILIES = {"amine": "N", "alcohol": "O", "thiol": "S", "halide": "Cl", "nitrile": "C#N"}
DRUGS_PER_FAMILY, GENES_PER_FAMILY = 12, 4
SMALL = {
    "epochs": 2,
    "device": "cpu",
    "molecule": {"gin_width": 8, "gin_layers": 2, "gin_steps": 2, "fingerprint_bits": 64},
    "votes": {"shortlist": 16, "voters": 8, "pilots": 1},
    "came": {
        "width": 24,
        "fusion_width": 13,
        "filters": 4,
        **dict.fromkeys(["input_dropout", "channel_dropout", "output_dropout"], 0.1),
    },
    "training": {
        "batch_size": 64,
        "learning_rate": 0.1,
        "learning_rate_decay": 0.005,
        "label_smoothing": 0.1,
        "validate_every": 1,
        "patience": 0,
    },
}


def triples():
    rows = []
    for family in FAMILIES:
        for drug in range(DRUGS_PER_FAMILY):
            rows.append((f"{family}{drug}", "is_a", family))
            rows += [
                (f"{family}{drug}", "inhibits", f"{family}-gene{gene}")
                for gene in range(GENES_PER_FAMILY)
            ]
    return pd.DataFrame(rows, columns=["head", "relation", "tail"])


def entities():
    rows = []
    for family, group in FAMILIES.items():
        rows.append((family, "Class", "", "", ""))
        for drug in range(DRUGS_PER_FAMILY):
            smiles = "C" * (drug + 1) + group
            rows.append((f"{family}{drug}", "Drug", f"{family.title()} {drug}", "a drug", smiles))
        for gene in range(GENES_PER_FAMILY):
            rows.append((f"{family}-gene{gene}", "Gene", f"{family} receptor", "", ""))
    return pd.DataFrame(rows, columns=["id", "type", "name", "description", "smiles"])


def write_pictures(folder):
    """The entities, with a picture of its family's colour in `folder` for each gene."""
    table = entities().assign(image="")
    (folder / "images").mkdir(parents=True)
    for at, (row, gene) in enumerate(table["id"][table["type"] == "Gene"].items()):
        table.loc[row, "image"] = f"images/{gene}.png"
        colour = (60 * (at // GENES_PER_FAMILY), 90, at)
        Image.new("RGB", (20, 12), colour).save(folder / table.loc[row, "image"])
    return table


def write_image_encoder(folder, seed=0):
    """A ViT of random weights and, like the published one, without a pooler."""
    config = transformers.ViTConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        image_size=32,
        patch_size=8,
        initializer_range=0.2,
    )
    torch.manual_seed(seed)
    transformers.ViTModel(config, add_pooling_layer=False).save_pretrained(folder)
    processor = '{"image_processor_type": "ViTImageProcessor", "size": 32}'
    (folder / "preprocessor_config.json").write_text(processor)
    return folder


def write_text_encoder(folder, seed=0):
    """A BERT of random weights, so that the tests download nothing."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "drug", "receptor", *FAMILIES]
    (folder / "vocab.txt").write_text("\n".join(words))
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=32,
    )
    torch.manual_seed(seed)
    transformers.BertModel(config).save_pretrained(folder)
    return folder
