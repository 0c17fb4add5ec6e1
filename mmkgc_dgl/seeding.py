"""Gives each stage of a run its own random stream, so that skipping one changes no other."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch


@contextlib.contextmanager
def seeded(*numbers: int) -> Iterator[None]:
    """Seed torch from these numbers inside the block, and then restore the caller's streams."""
    seed = int(np.random.SeedSequence([len(numbers), *numbers]).generate_state(1)[0])
    # torch.manual_seed would also queue the seed for GPUs not yet in use, beyond restoring.
    gpus = torch.cuda.default_generators if torch.cuda.is_initialized() else ()
    with torch.random.fork_rng(range(len(gpus))):
        for generator in (torch.default_generator, *gpus):
            generator.manual_seed(seed)
        yield
