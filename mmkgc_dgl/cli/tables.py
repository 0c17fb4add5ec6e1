"""Results as text tables."""

from typing import Any

from mmkgc_dgl.spreadsheets import inert


def metrics_table(metrics: dict[str, Any], part: str) -> str:
    """A row per relation, and one for the whole part."""
    rows = [["relation", "ranks", "MRR", "MR", "Hits@1", "Hits@3", "Hits@10"]]
    for name, row in [*metrics["by_relation"].items(), (f"{part} (filtered)", metrics)]:
        hits = [f"{row[f'hits@{k}']:.4f}" for k in (1, 3, 10)]
        rows.append([name, f"{row['count']:,}", f"{row['mrr']:.4f}", f"{row['mr']:.1f}", *hits])
    return align(rows, "<>>>>>>")


def predictions_table(answers: list[dict[str, Any]], candidates: int) -> str:
    """A row per answer."""
    rows = [["rank", "score", "link", "type", "id", "name"]]
    for answer in answers:
        link = "known" if answer["known"] else "new"
        labels = [answer["type"], answer["id"], answer["name"]]
        rows.append([str(answer["rank"]), f"{answer['score']:.3f}", link, *labels])
    return f"{align(rows, '>><<<<')}\nof {candidates:,} candidates"


def tab_separated(columns: list[str], rows: list[dict[str, Any]]) -> str:
    """A header and a line per row, for a table that is long enough to go into a file."""
    lines = [columns, *([inert(row[name]) for name in columns] for row in rows)]
    return "\n".join("\t".join(map(_printable, line)) for line in lines)


def _printable(cell: Any) -> str:
    # A label's control characters would move the cursor or restyle the terminal.
    text = f"{cell:.7g}" if isinstance(cell, float) else str(cell)
    return text if text.isprintable() else repr(text)[1:-1]


def align(rows: list[list[str]], sides: str) -> str:
    """Rows of cells as lines. `sides` has a `<` or a `>` for each column."""
    rows = [list(map(_printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in rows)
