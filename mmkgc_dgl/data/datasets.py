"""Finds the tables behind a dataset's name, folder or file."""

from dataclasses import dataclass
from pathlib import Path

from mmkgc_dgl.data import mkgformer
from mmkgc_dgl.data.splits import PARTS
from mmkgc_dgl.errors import InputError

# What a run's config gives as its data, when that came from no file.
IN_MEMORY = {"frame": "a frame", "dgl": "a DGL graph"}
_BUNDLED = {"demo": Path(__file__).parent / "demo"}
_SUFFIXES = [kind + packed for kind in (".tsv", ".csv", ".txt") for packed in ("", ".gz", ".bz2")]


@dataclass
class DatasetFiles:
    """One table of triples, or those of train, valid and test; and perhaps one of entities.

    `mkgformer` is the folder, if it describes its entities in that layout instead.
    """

    triples: list[Path]
    entities: Path | None = None
    mkgformer: Path | None = None


def locate(source: str | Path) -> DatasetFiles:
    """The files of a bundled dataset, a dataset folder or a table. `./demo` is a local folder."""
    if source in IN_MEMORY.values():
        raise InputError(f"this run was trained on {source}; give fit that KnowledgeGraph again")
    path = Path(source).expanduser()
    if isinstance(source, str):
        path = _BUNDLED.get(source.lower(), path)
    if path.is_file():
        return DatasetFiles([path])
    if not path.is_dir():
        raise InputError(f"{source}: not a file, a folder or a dataset ({', '.join(_BUNDLED)})")
    if mkgformer.has_layout(path):  # its entities.txt is a bare list of ids
        return DatasetFiles([path / name for name in mkgformer.TRIPLES], mkgformer=path)
    triples = []
    for part in PARTS:
        if (table := _find_table(path, part)) is None:
            raise InputError(
                f"{path}: has no {part}.tsv. A dataset folder holds train, valid and test tables; "
                "to have one table split, give that file instead"
            )
        triples.append(table)
    return DatasetFiles(triples, _find_table(path, "entities"))


def _find_table(folder: Path, stem: str) -> Path | None:
    names = {stem + suffix for suffix in _SUFFIXES}
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if len(found) > 1:
        raise InputError(f"{folder}: has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None
