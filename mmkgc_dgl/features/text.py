"""Vectors of each entity's name and description: a language model's, and their spelling's."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mmkgc_dgl.config import TextConfig
from mmkgc_dgl.features.cache import cached
from mmkgc_dgl.features.feature import EncoderState, Feature, fit_scalings, join_blocks
from mmkgc_dgl.features.pretrained import Pretrained
from mmkgc_dgl.features.spelling import run_rarities, spelling_vectors
from mmkgc_dgl.notices import progress

_BATCH_SIZE = 64


def texts_of(entities: pd.DataFrame) -> pd.Series:
    """Each row's name and description as one text, which is empty if it has neither."""
    pairs = zip(entities["name"], entities["description"], strict=True)
    return pd.Series([". ".join(filter(None, pair)) for pair in pairs], entities.index, "string")


def text_feature(
    entities: pd.DataFrame, config: TextConfig, device: torch.device
) -> tuple[Feature, EncoderState]:
    """Vectors for the entities that have a name or a description, and what `FittedTexts` needs."""
    texts = texts_of(entities)
    having = np.flatnonzero(texts != "")
    source = Pretrained("text", config.encoder)
    ordered, revision = texts.iloc[having].tolist(), source.revision()
    vectors = cached(
        "text",
        [ordered, source.identity(revision), config.max_tokens],
        lambda: {"vectors": TextEncoder(config, device, revision).embed(ordered)},
    )["vectors"]
    fitted = {"rarities": run_rarities(ordered)} if config.spelling_width else {}
    blocks = {"meaning": vectors, **_spelling(ordered, fitted, config)}
    state = EncoderState(fitted | fit_scalings(blocks), revision)
    return join_blocks(torch.from_numpy(having), blocks, state), state


class FittedTexts:
    """Gives further texts the vectors that `text_feature` would have given them."""

    def __init__(self, state: EncoderState, config: TextConfig, device: torch.device) -> None:
        self._state, self._config = state, config
        self._encoder = Pretrained("text", config.encoder).as_trained(
            state.revision, lambda: TextEncoder(config, device, state.revision), ", or give no text"
        )

    def feature(self, entities: Tensor, texts: list[str]) -> Feature:
        """Of the [texts] entities that have these texts."""
        spelling = _spelling(texts, self._state.tensors, self._config)
        return join_blocks(
            entities, {"meaning": self._encoder.embed(texts), **spelling}, self._state
        )


class TextEncoder:
    """A Hugging Face model from a folder, or from the hub at the commit `revision`."""

    def __init__(
        self, config: TextConfig, device: torch.device, revision: str | None = None
    ) -> None:
        source = Pretrained("text", config.encoder)
        self._tokenizer = source.load("AutoTokenizer", revision)
        model = source.load("AutoModel", revision, dtype=torch.float32)
        self._model = model.get_encoder() if model.config.is_encoder_decoder else model
        self._model.eval().to(device)
        positions = getattr(self._model.config, "max_position_embeddings", config.max_tokens)
        self._limit = min(config.max_tokens, self._tokenizer.model_max_length, positions)
        self._device = device

    @torch.no_grad()
    def embed(self, texts: list[str]) -> Tensor:
        """[texts, width]: the mean of the last layer over each text's own tokens."""
        tokens = self._tokenizer(texts, truncation=True, max_length=self._limit)["input_ids"]

        # Texts of like length share a batch, so that little of it is padding.
        order = torch.tensor([len(ids) for ids in tokens]).argsort(stable=True)
        pooled = []
        for batch in progress(order.split(_BATCH_SIZE), "text"):
            rows = [torch.tensor(tokens[index], dtype=torch.long) for index in batch.tolist()]
            ids = pad_sequence(rows, batch_first=True, padding_value=-1).to(self._device)
            mask = ids >= 0
            ids = ids.masked_fill(~mask, self._tokenizer.pad_token_id or 0)
            states = self._model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
            sums = (states * mask.unsqueeze(2)).sum(dim=1)
            pooled.append((sums / mask.sum(dim=1, keepdim=True).clamp(min=1)).cpu())
        return torch.cat(pooled)[order.argsort()]


def _spelling(texts: list[str], fitted: dict[str, Tensor], config: TextConfig) -> dict[str, Tensor]:
    if not config.spelling_width:
        return {}
    return {"spelling": spelling_vectors(texts, fitted["rarities"], config.spelling_width)}
