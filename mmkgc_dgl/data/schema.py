"""What the columns of a triples table and of an entities table mean."""

import pandas as pd

from mmkgc_dgl.data.tables import Table
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.notices import log

TRIPLE_COLUMNS = {
    "head": ("head", "subject", "source"),
    "relation": ("relation", "predicate", "metaedge"),
    "tail": ("tail", "object", "target"),
}
ENTITY_COLUMNS = {
    "id": ("id",),
    "type": ("type", "kind"),
    "name": ("name",),
    "description": ("description",),
    "smiles": ("smiles",),
    "image": ("image",),
}
# With fewer rows than this, a first row that shares no label with the rest is no surprise.
_ROWS_TO_SUSPECT_A_HEADER = 20


def triples_of(table: Table, has_header: bool = False) -> pd.DataFrame:
    """The head, relation and tail columns, by their names or, with no header, by position."""
    columns = table.find_columns(TRIPLE_COLUMNS)
    first_row = table.cells.index[0]
    header = table.cells.iloc[0]
    found = ", ".join(map(repr, header[:6]))
    if len(header) == 1 and not has_header:
        problem = (
            "is one cell; remove it if it is a title, or else separate cells by tabs or commas"
        )
        raise table.error(first_row, f"{found} {problem}")
    if len(columns) == 3:
        # After the tail, a column named source more likely says where the triple came from.
        if header[columns["head"]].lower() == "source" and columns["head"] > columns["tail"]:
            raise table.error(first_row, f"found {found}; name the head's column head")
        table = keep_columns(table, columns)
    elif has_header or len(header) != 3 or len(columns) == 2 or _needs_a_header(table):
        problem = f"expected a header that names head, relation and tail, found {found}"
        raise table.error(first_row, f"{problem}; rename those columns, or add that header")
    else:
        log.info(f"{table.source}: no header, so the first head, relation and tail are {found}")
        table = Table(table.source, table.cells.set_axis(list(TRIPLE_COLUMNS), axis=1))
    if table.cells.empty:
        raise table.error(first_row, "no triples follow the header")
    table.require_labels(*TRIPLE_COLUMNS)

    triples = table.cells
    # DRKG has rows whose entity is a bare type, `Gene::`.
    nameless = triples["head"].str.endswith("::") | triples["tail"].str.endswith("::")
    if nameless.all():
        raise table.error(nameless.idxmax(), "every row has an entity with a type but no id")
    if nameless.any():
        log.warning(
            f"{table.source}: dropped {nameless.sum():,} rows whose entity has a type but no id, "
            f"the first at row {nameless.idxmax()}"
        )
        triples = triples[~nameless]
    return triples


def keep_columns(table: Table, columns: dict[str, int]) -> Table:
    """The body of these columns, with a notice that names the others."""
    if unused := [name for name in table.cells.iloc[0].drop(list(columns.values())) if name]:
        log.info(f"{table.source}: ignoring the columns {', '.join(map(repr, unused))}")
    return table.body(columns)


def _needs_a_header(table: Table) -> bool:
    """Whether the first row looks like an unknown header, or the middle column like entities."""
    first, rest = table.cells.iloc[0], table.cells.iloc[1:]
    if len(rest) < _ROWS_TO_SUSPECT_A_HEADER:
        return False
    heads, middle, last = rest.nunique()
    is_new = [not (rest[column] == first[column]).any() for column in rest]
    return all(is_new) or min(heads, middle) > 2 * last


def attributes_of(table: Table) -> pd.DataFrame:
    """An entities table indexed by id, with every known column. Absent cells are empty."""
    columns = table.find_columns(ENTITY_COLUMNS)
    if "id" not in columns:
        raise table.error(table.cells.index[0], "expected a header with a column named id")
    table = keep_columns(table, columns)
    table.require_labels("id")
    rows = table.cells.drop_duplicates().astype("string")
    if (repeated := rows["id"].duplicated()).any():
        entity = rows["id"][repeated.idxmax()]
        earlier = (rows["id"] == entity).idxmax()
        raise table.error(repeated.idxmax(), f"{entity!r} has other values in row {earlier}")
    return rows.reindex(columns=list(ENTITY_COLUMNS), fill_value="").set_index("id")


def join_attributes(ids: pd.Index, table: Table | None) -> pd.DataFrame:
    """A row per id, in order. Without a type of its own, `Gene::2157` is a Gene."""
    entities = pd.DataFrame("", index=ids.rename("id"), columns=list(ENTITY_COLUMNS)[1:])
    if table is not None:
        attributes = attributes_of(table)
        covered = int((attributes.index.get_indexer(ids) >= 0).sum())
        if covered == 0:
            raise InputError(
                f"{table.source}: no id is in the graph, whose ids look like {ids[0]!r}"
            )
        if covered < max(len(ids), len(attributes)):
            log.info(
                f"{table.source}: describes {covered:,} of {len(ids):,} entities; "
                f"{len(attributes) - covered:,} of its ids are in no triple and are left out"
            )
        entities = attributes.reindex(entities.index, fill_value="")
    entities = entities.reset_index().astype("string")
    prefix = entities["id"].str.extract(r"^(.+?)::", expand=False).fillna("entity")
    entities["type"] = entities["type"].where(entities["type"] != "", prefix)
    return entities
