"""Notices and progress bars, on standard error. Raise the logger's level to silence both."""

import logging
import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)


log = logging.getLogger("mmkgc_dgl")
log.addHandler(_AboveProgressBars())
log.propagate = False
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


def progress(items: Iterable[Item], label: str) -> Iterable[Item]:
    """Show a bar while `items` are consumed, if standard error is a terminal."""
    return tqdm(items, label, leave=False, disable=None if log.isEnabledFor(logging.INFO) else True)


def abridged(items: Sequence[str], shown: int = 10) -> str:
    """The first few items, for a notice."""
    return ", ".join(items[:shown]) + (", ..." if items[shown:] else "")
