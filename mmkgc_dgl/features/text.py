"""Mean-pooled vectors of each entity's name and description."""

from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from mmkgc_dgl.config import TextConfig
from mmkgc_dgl.errors import InputError, first_line
from mmkgc_dgl.features.cache import cached
from mmkgc_dgl.features.feature import Feature, standardise
from mmkgc_dgl.notices import progress

_BATCH_SIZE = 64


def text_feature(entities: pd.DataFrame, config: TextConfig, device: torch.device) -> Feature:
    """Vectors for the entities that have a name or a description."""
    pairs = zip(entities["name"], entities["description"], strict=True)
    texts = {
        number: ". ".join(filter(None, pair)) for number, pair in enumerate(pairs) if any(pair)
    }
    ordered = list(texts.values())
    vectors = cached(
        "text",
        [ordered, _identify(config.encoder), config.max_tokens],
        lambda: {"vectors": encode_texts(ordered, config, device)},
    )["vectors"]
    return Feature(torch.tensor(list(texts)), standardise(vectors))


@torch.no_grad()
def encode_texts(texts: list[str], config: TextConfig, device: torch.device) -> Tensor:
    """[texts, width]: the mean of the last layer over each text's own tokens."""
    tokenizer, encoder = _load(config.encoder)
    encoder.to(device)
    positions = getattr(encoder.config, "max_position_embeddings", config.max_tokens)
    limit = min(config.max_tokens, tokenizer.model_max_length, positions)
    tokens = tokenizer(texts, truncation=True, max_length=limit)["input_ids"]

    # Texts of like length share a batch, so that little of it is padding.
    order = torch.tensor([len(ids) for ids in tokens]).argsort(stable=True)
    pooled = []
    for batch in progress(order.split(_BATCH_SIZE), "text"):
        rows = [torch.tensor(tokens[index], dtype=torch.long) for index in batch.tolist()]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1).to(device)
        mask = ids >= 0
        ids = ids.masked_fill(~mask, tokenizer.pad_token_id or 0)
        states = encoder(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        sums = (states * mask.unsqueeze(2)).sum(dim=1)
        pooled.append((sums / mask.sum(dim=1, keepdim=True).clamp(min=1)).cpu())
    return torch.cat(pooled)[order.argsort()]


def _identify(encoder: str) -> Any:
    """What changes when the encoder does: a folder's files, or the commit that a name points at."""
    folder = Path(encoder).expanduser()
    if folder.is_dir():
        return {path.name: path for path in sorted(folder.iterdir()) if path.is_file()}

    from huggingface_hub import hf_hub_download

    try:
        return encoder, Path(hf_hub_download(encoder, "config.json")).parent.name
    except Exception as error:  # the hub's client passes on its transport's own errors
        raise _unavailable(encoder, error) from error


def _load(name: str) -> tuple[Any, Any]:
    import transformers  # seconds that a cached run never spends

    source = str(Path(name).expanduser()) if Path(name).expanduser().is_dir() else name
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(
            source, trust_remote_code=False, dtype=torch.float32
        )
    except (OSError, ValueError) as error:
        raise _unavailable(name, error) from error
    return tokenizer, (model.get_encoder() if model.config.is_encoder_decoder else model).eval()


def _unavailable(encoder: str, error: Exception) -> InputError:
    return InputError(
        f"cannot load the text encoder {encoder!r} ({first_line(error)}); set text.encoder to "
        "another name or a local folder, or leave text out of the modalities"
    )
