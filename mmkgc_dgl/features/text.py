"""Vectors of each entity's name and description: a language model's, and their spelling's."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mmkgc_dgl.config import TextConfig
from mmkgc_dgl.errors import InputError, first_line
from mmkgc_dgl.features.cache import cached, digest
from mmkgc_dgl.features.feature import EncoderState, Feature, fit_scalings, join_blocks
from mmkgc_dgl.features.spelling import run_rarities, spelling_vectors
from mmkgc_dgl.notices import progress

_BATCH_SIZE = 64
_OF_FILES = "files:"  # starts the revision of a folder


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
    ordered, revision = texts.iloc[having].tolist(), _revision(config.encoder)
    # A folder is known by its files alone, so that it may move.
    identity = revision if _folder(config.encoder) else (config.encoder, revision)
    vectors = cached(
        "text",
        [ordered, identity, config.max_tokens],
        lambda: {"vectors": TextEncoder(config, device, revision).embed(ordered)},
    )["vectors"]
    fitted = {"rarities": run_rarities(ordered)} if config.spelling_width else {}
    blocks = {"meaning": vectors, **_spelling(ordered, fitted, config)}
    state = EncoderState(fitted | fit_scalings(blocks), revision)
    return join_blocks(torch.from_numpy(having), blocks, state), state


class FittedTexts:
    """Gives further texts the vectors that `text_feature` would have given them."""

    def __init__(self, state: EncoderState, config: TextConfig, device: torch.device) -> None:
        # The hub serves an old commit. A folder has only what is in it now.
        is_local = state.revision.startswith(_OF_FILES) or _folder(config.encoder)
        if is_local and _files_revision(config.encoder) != state.revision:
            raise InputError(
                f"the text encoder {config.encoder!r} has changed or moved since training; point "
                "text.encoder in the run's config.yaml at the original, or give no text"
            )
        self._state, self._config = state, config
        try:
            self._encoder = TextEncoder(config, device, state.revision)
        except InputError as error:
            raise InputError(
                f"cannot load revision {state.revision} of the text encoder {config.encoder!r}, "
                "which the run was trained with; make it available, or give no text"
            ) from error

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
        self._tokenizer, self._model = _load(config.encoder, revision)
        self._model.to(device)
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


def _folder(encoder: str) -> Path | None:
    path = Path(encoder).expanduser()
    return path if path.is_dir() else None


def _files_revision(encoder: str) -> str | None:
    if (folder := _folder(encoder)) is None:
        return None
    files = sorted(folder.glob("[!.]*"))  # hidden files are the file manager's
    return _OF_FILES + digest({path.name: path for path in files if path.is_file()})


def _revision(encoder: str) -> str:
    """What changes when the encoder does: a folder's files, or the commit that a name points at."""
    if revision := _files_revision(encoder):
        return revision

    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(encoder, "config.json")).parent.name
    except Exception as error:  # the hub's client passes on its transport's own errors
        raise _unavailable(encoder, error) from error


def _load(name: str, revision: str | None) -> tuple[Any, Any]:
    import transformers  # seconds that a cached run never spends

    source, revision = (str(folder), None) if (folder := _folder(name)) else (name, revision)
    options = {"revision": revision, "trust_remote_code": False}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
        model = transformers.AutoModel.from_pretrained(source, dtype=torch.float32, **options)
    except (OSError, ValueError) as error:
        raise _unavailable(name, error) from error
    return tokenizer, (model.get_encoder() if model.config.is_encoder_decoder else model).eval()


def _unavailable(encoder: str, error: Exception) -> InputError:
    return InputError(
        f"cannot load the text encoder {encoder!r} ({first_line(error)}); set text.encoder to "
        "another name or a local folder, or leave text out of the modalities"
    )
