"""The one place where labels become integers."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from mmkgc_dgl.data.schema import join_attributes
from mmkgc_dgl.data.tables import Table
from mmkgc_dgl.errors import InputError

LEARNED_FIELD = "learned"  # where a run writes its vectors into a DGL graph
_MATCHES_SHOWN = 5


@dataclass(eq=False)
class Vocabulary:
    """Entities and relations, each numbered by its position.

    Attributes:
        entities: Columns id, type, name, description, smiles and image, one type after another.
        relations: Sorted names. The inverse of relation `r` is `r + len(relations)`.
    """

    entities: pd.DataFrame
    relations: list[str]

    @classmethod
    def build(
        cls, parts: Sequence[pd.DataFrame], attributes: Table | None
    ) -> tuple["Vocabulary", list[Tensor]]:
        """Number the labels of some triples, and return each part as an [n, 3] tensor."""
        end_codes, ids = _number([part[side] for side in ("head", "tail") for part in parts])
        relation_codes, relations = _number([part["relation"] for part in parts])
        entities = join_attributes(ids, attributes).sort_values(["type", "id"])
        heads, tails = np.argsort(entities.index.to_numpy())[end_codes].reshape(2, -1)
        triples = torch.from_numpy(np.stack([heads, relation_codes, tails], axis=1))
        vocabulary = cls(entities.reset_index(drop=True), list(relations))
        return vocabulary, list(triples.split([len(part) for part in parts]))

    def attributes(self) -> dict[str, list[str]]:
        """The entities' columns but for the images' paths, which say only where files lie today."""
        return self.entities.drop(columns="image", errors="ignore").to_dict("list")

    @cached_property
    def type_rows(self) -> dict[str, range]:
        """The numbers of each type's entities."""
        groups = self.entities.groupby("type", sort=False).indices
        return {name: range(rows[0], rows[-1] + 1) for name, rows in groups.items()}

    def entity_number(self, label: str) -> int:
        """The entity with this id or, failing that, this name, in any letter case."""
        return self._entity_lookup.find(label)

    def relation_number(self, label: str) -> int:
        """The relation with this name, in any letter case."""
        return _Lookup("relation", pd.Series(self.relations, dtype="string")).find(label)

    def entities_of_type(self, label: str) -> range:
        """The numbers of the entities of this type, in any letter case."""
        types = pd.Series(list(self.type_rows), dtype="string")
        return self.type_rows[types[_Lookup("entity type", types).find(label)]]

    @cached_property
    def _entity_lookup(self) -> "_Lookup":
        return _Lookup("entity", self.entities["id"], self.entities["name"])


def _number(columns: list[pd.Series]) -> tuple[np.ndarray, pd.Index]:
    """The joined categorical columns as numbers, and the sorted labels that occur in them."""
    joined = pd.api.types.union_categoricals(columns, sort_categories=True)
    occurs = np.bincount(joined.codes, minlength=len(joined.categories)) > 0
    return (occurs.cumsum() - 1)[joined.codes], joined.categories[occurs]


class _Lookup:
    """Finds a label among ids and names, or says what comes close."""

    def __init__(self, kind: str, *columns: pd.Series) -> None:
        self._kind, self._columns = kind, columns
        self._folded = [column.str.lower() for column in columns]

    def find(self, label: str) -> int:
        label = str(label).strip()
        if not label:
            raise InputError(f"the {self._kind} is empty")
        folded = pd.Series([label], dtype="string").str.lower()[0]
        exact = [(column, label) for column in self._columns]
        for column, wanted in exact + [(column, folded) for column in self._folded]:
            found = np.flatnonzero(column == wanted)
            if len(found) == 1:
                return int(found[0])
            if len(found) > 1:
                raise InputError(f"{label!r} is ambiguous; use one of: {self._describe(found)}")

        numbers = {text: number for column in self._folded for number, text in enumerate(column)}
        close = [
            numbers[text] for text in difflib.get_close_matches(folded, numbers, _MATCHES_SHOWN)
        ]
        hint = f"close matches: {self._describe(close)}" if close else ""
        hint = hint or f"some that exist: {self._describe(range(len(self._columns[0])))}"
        raise InputError(f"unknown {self._kind} {label!r}; {hint}")

    def _describe(self, numbers: Sequence[int] | np.ndarray) -> str:
        ids, *names = self._columns
        return ", ".join(
            ids[number] + "".join(f" ({name[number]})" for name in names if name[number])
            for number in dict.fromkeys(numbers[:_MATCHES_SHOWN])
        )
