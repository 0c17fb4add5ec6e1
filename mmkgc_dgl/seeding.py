"""Gives each stage of a run its own random stream, so that skipping one changes no other."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch


@contextlib.contextmanager
def seeded(*seed: int) -> Iterator[None]:
    """Seed torch from these numbers inside the block, and then restore the caller's streams."""
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(gpus):
        torch.manual_seed(int(np.random.SeedSequence([len(seed), *seed]).generate_state(1)[0]))
        yield
