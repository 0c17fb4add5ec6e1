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
}
# With fewer rows than this, a first row that shares no label with the rest is no surprise.
_ROWS_TO_SUSPECT_A_HEADER = 20


def triples_of(table: Table, has_header: bool = False) -> pd.DataFrame:
    """The head, relation and tail columns, by their names or, with no header, by position."""
    columns = table.find_columns(TRIPLE_COLUMNS)
    first_row = table.cells.index[0]
    if len(columns) == 3:
        table = table.body(columns)
    elif (
        has_header or table.cells.shape[1] != 3 or len(columns) == 2 or _starts_with_a_header(table)
    ):
        found = ", ".join(map(repr, table.cells.iloc[0][:6]))
        is_title = (table.cells.iloc[0] != "").sum() == 1
        hint = "; if that is a title, remove it" if is_title else ""
        raise table.error(
            first_row, f"expected a header that names head, relation and tail, found {found}{hint}"
        )
    else:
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


def _starts_with_a_header(table: Table) -> bool:
    """Whether the first row's labels occur nowhere else, as those of an unknown header would."""
    first, rest = table.cells.iloc[0], table.cells.iloc[1:]
    return len(rest) >= _ROWS_TO_SUSPECT_A_HEADER and not any(
        rest[column].isin(list(first)).any() for column in rest
    )


def attributes_of(table: Table) -> pd.DataFrame:
    """An entities table indexed by id, with every known column. Absent cells are empty."""
    columns = table.find_columns(ENTITY_COLUMNS)
    if "id" not in columns:
        raise table.error(table.cells.index[0], "expected a header with a column named id")
    table = table.body(columns)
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
