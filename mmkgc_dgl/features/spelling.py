"""Vectors of the runs of letters in a text, which tell that two drugs both end in `-olol`.

A language model's vector blurs such stems, which say much about a drug's class.
"""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

_RUN_LENGTHS = (3, 4, 5)
_HASH_BITS = 18
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which spreads the top bits
_MOST_LETTERS = 400
_TEXTS_AT_ONCE = 4096


def run_rarities(texts: list[str]) -> Tensor:
    """[2^18]: each run's inverse document frequency, or zero if it links no two of the texts."""
    having = np.bincount(_count_runs(texts).indices, minlength=1 << _HASH_BITS)
    return torch.from_numpy((1 + np.log(len(texts) / having.clip(min=1))) * (having > 1)).half()


def spelling_vectors(texts: list[str], rarities: Tensor, width: int) -> Tensor:
    """[texts, width] of length one or zero: TF-IDF, folded with signs so that collisions cancel."""
    counts = _count_runs(texts)
    folds, columns = np.divmod(counts.indices, width)
    weights = (1 + np.log(counts.data)) * rarities.numpy()[counts.indices] * (-1) ** folds
    folded = sparse.csr_array((weights, columns, counts.indptr), (len(texts), width), np.float32)
    return torch.nn.functional.normalize(torch.from_numpy(folded.toarray()), dim=1)


def _count_runs(texts: list[str]) -> sparse.csr_array:
    """[texts, 2^18]"""
    starts = range(0, len(texts), _TEXTS_AT_ONCE)
    return sparse.vstack([_count_in_batch(texts[at : at + _TEXTS_AT_ONCE]) for at in starts])


def _count_in_batch(texts: list[str]) -> sparse.csr_array:
    # Each word gets a space of its own at both ends, and no run crosses two spaces.
    padded = [f" {'  '.join(text[:_MOST_LETTERS].lower().split())} " for text in texts]
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in padded])
    letters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    is_gap = (letters[:-1] == ord(" ")) & (letters[1:] == ord(" "))

    rows, columns = [], []
    hashes, is_whole = letters * _MIXER, np.ones(len(letters), bool)
    for last in range(1, max(_RUN_LENGTHS)):
        hashes = (hashes[:-1] + letters[last:]) * _MIXER
        is_whole = is_whole[:-1] & ~is_gap[last - 1 :]
        if last + 1 in _RUN_LENGTHS:
            rows.append(owners[last:][is_whole])
            columns.append(hashes[is_whole] >> np.uint64(64 - _HASH_BITS))
    places = np.concatenate(rows), np.concatenate(columns).astype(np.int64)
    ones = np.ones(len(places[0]), np.float32)
    return sparse.csr_array((ones, places), (len(texts), 1 << _HASH_BITS))
