"""Keeps users' text as text in a table that a spreadsheet may open."""

from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def inert(cell: Any) -> Any:
    """A spreadsheet shows a cell that starts with a quote as text, and runs nothing in it."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
