"""Keeps computed tensors on disk, under a hash of everything that they were computed from."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from mmkgc_dgl.notices import log
from mmkgc_dgl.storage import write_tensors

_VERSION = 1  # raise it when the same recipe starts to give other tensors


def cache_folder() -> Path:
    """MMKGC_CACHE, or the user's cache folder."""
    return Path(os.environ.get("MMKGC_CACHE") or platformdirs.user_cache_dir("mmkgc_dgl"))


def digest(recipe: Any) -> str:
    """A hash of anything made of JSON's types, tensors and files, the last two by content."""

    def by_content(item: Tensor | Path) -> Any:
        if isinstance(item, Tensor):
            return item.shape, hashlib.sha256(item.cpu().contiguous().numpy().data).hexdigest()
        with item.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return hashlib.sha256(json.dumps(recipe, default=by_content).encode()).hexdigest()


def cached(kind: str, recipe: Any, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    """What `compute` returns, computed only if no sound entry for `recipe` exists."""
    path = cache_folder() / f"{kind}-{digest([_VERSION, recipe])[:32]}.safetensors"
    with contextlib.suppress(OSError, SafetensorError):
        tensors = load_file(path)
        log.info(f"{kind}: from the cache")
        return tensors
    tensors = compute()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_tensors(path, tensors)
    except OSError as error:
        log.warning(f"{kind}: not cached ({error}); set MMKGC_CACHE to a writable folder")
    return tensors
