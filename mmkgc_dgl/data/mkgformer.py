"""Reads a folder in the layout of MKGformer's FB15K-237-IMG and WN18-IMG."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from mmkgc_dgl.data.image_files import ImageFolder
from mmkgc_dgl.data.tables import Table, read_table
from mmkgc_dgl.notices import log

TRIPLES = ("train.tsv", "dev.tsv", "test.tsv")
_NAMES, _DESCRIPTIONS = "entity2text.txt", "entity2textlong.txt"


def has_layout(folder: Path) -> bool:
    """Whether the folder is one of these."""
    return (folder / "dev.tsv").is_file() and (folder / _NAMES).is_file()


def read_entities(folder: Path, labels: Iterable[str]) -> tuple[Table, ImageFolder]:
    """The entities table for these labels of the triples, and where its images are."""
    ids = pd.Series(sorted(set(labels)), dtype="string")
    is_wordnet = ids.str.fullmatch(r"\d{8}").all()
    entities = _texts(folder / _NAMES, ids).to_frame("name").assign(description="")
    if is_wordnet:  # `lemma, gloss`. A name in Freebase may have a comma of its own.
        entities[["name", "description"]] = entities["name"].str.partition(", ")[[0, 2]]
    if (folder / _DESCRIPTIONS).is_file():
        descriptions = _texts(folder / _DESCRIPTIONS, ids)
        entities = descriptions.to_frame("description").combine_first(entities)

    name = "wn18-images" if is_wordnet else "FB15k-images"
    cells = "n" + ids if is_wordnet else ids.str[1:].str.replace("/", ".")
    # The last step is not resolved: if it is a link, its files lie outside and need image.root.
    places = [folder.resolve() / name, Path(os.path.abspath(folder)).parent.resolve() / name]  # noqa: PTH100
    if found := next(filter(Path.is_dir, places), None):
        log.info(f"{folder}: its images are in {found}")
        entities = entities.join(cells.set_axis(ids).rename("image"), how="outer")
    else:
        log.info(f"{folder}: has no images, as there is no {name} in it or beside it")
    table = Table.from_frame(entities.rename_axis("id"), str(folder / _NAMES))
    return table, ImageFolder(found or places[0], confined=True)


def _texts(path: Path, ids: pd.Series) -> pd.Series:
    """Each id's text, without the quoting of Freebase's dump."""
    table = read_table(path)
    if table.cells.shape[1] != 2 or not table.cells.iloc[:, 0].isin(ids).any():
        problem = f"expected an id such as {ids[0]!r}, a tab and a text"
        raise table.error(table.cells.index[0], problem)
    cells = table.cells.set_axis(["id", "text"], axis=1)
    Table(table.source, cells).require_labels("id")
    texts = cells.astype("string").set_index("id")["text"]
    if (repeated := texts.index.duplicated(keep="last")).any():
        log.warning(f"{path}: {repeated.sum():,} rows are replaced by a later one of their id")
    texts = texts[~repeated].str.replace(r'^"(.*)"@en$', r"\1", regex=True)
    return texts.str.replace(r"\\[nrt]", " ", regex=True).str.replace("\\", "")
