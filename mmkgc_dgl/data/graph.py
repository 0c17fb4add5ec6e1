"""The knowledge graph: a DGL heterograph, and the labels of its nodes and edges."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from mmkgc_dgl import settings
from mmkgc_dgl.config import SplitConfig
from mmkgc_dgl.data import splits
from mmkgc_dgl.data.datasets import locate
from mmkgc_dgl.data.schema import triples_of
from mmkgc_dgl.data.tables import Table, read_table
from mmkgc_dgl.data.vocabulary import Vocabulary
from mmkgc_dgl.dgl_import import dgl
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.notices import log

Entities: TypeAlias = str | Path | pd.DataFrame | None
Split: TypeAlias = SplitConfig | Mapping[str, Any] | None


def _as_table(entities: Entities) -> Table | None:
    if isinstance(entities, pd.DataFrame):
        return Table.from_frame(entities, "the entities frame")
    return None if entities is None else read_table(Path(entities).expanduser())


class KnowledgeGraph:
    """Typed entities and their triples, split into train, valid and test.

    Attributes:
        vocabulary: The labels. Entities are numbered type by type, in the order of `ntypes`.
        origin: The settings `data`, `entities` and `split` that it was read with.
    """

    def __init__(
        self, vocabulary: Vocabulary, triples: dict[str, Tensor], origin: Mapping[str, Any]
    ) -> None:
        self.vocabulary, self.origin = vocabulary, origin
        self._type_sizes: dict[str, int] = dict(
            vocabulary.entities.groupby("type", sort=False).size().items()
        )
        starts = np.cumsum([0, *self._type_sizes.values()]).tolist()
        self._type_starts = dict(zip(self._type_sizes, starts, strict=False))
        self._graph = self._build_heterograph(triples)

    @classmethod
    def read(
        cls, path: str | Path, entities: Entities = None, split: Split = None
    ) -> "KnowledgeGraph":
        """Read `demo`, a dataset folder, or one table of triples, which is split.

        Args:
            path: The dataset's name, folder or file.
            entities: Attributes by id, as a file or a frame. They replace a folder's own.
            split: How to split one table.
        """
        files = locate(path)
        parts = [triples_of(read_table(file)) for file in files.triples]
        attributes = _as_table(files.entities if entities is None else entities)
        return cls._from_labels(parts, attributes, str(path), entities, split)

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, entities: Entities = None, split: Split = None
    ) -> "KnowledgeGraph":
        """Split a frame with columns head, relation and tail. The rest is as for `read`."""
        triples = triples_of(Table.from_frame(frame, "the triples frame"), has_header=True)
        return cls._from_labels([triples], _as_table(entities), "frame", entities, split)

    @classmethod
    def _from_labels(
        cls,
        parts: list[pd.DataFrame],
        attributes: Table | None,
        source: str,
        entities: Entities,
        split: Split,
    ) -> "KnowledgeGraph":
        split = settings.resolve({"split": split}).split
        if len(parts) > 1 and split != SplitConfig():
            raise InputError(f"{source}: is already split; the split settings are for one table")
        vocabulary, rows = Vocabulary.build(parts, attributes)
        if len(vocabulary.entities) < 2:
            raise InputError(f"{source}: has only one entity, so there is nothing to rank")
        numbered = [splits.distinct(part) for part in rows]
        if repeats := sum(map(len, rows)) - sum(map(len, numbered)):
            log.warning(f"{source}: dropped {repeats:,} repeated triples")
        if len(numbered) == 1:
            triples = splits.split(numbered[0], split)
        else:
            triples = dict(zip(splits.PARTS, numbered, strict=True))
        for part in splits.PARTS[1:]:
            if linked := splits.count_linked_in_train(triples["train"], triples[part]):
                log.warning(
                    f"{source}: {linked:,} of {len(triples[part]):,} {part} triples join two "
                    "entities that train also joins, which can flatter the metrics"
                )
        file = None if isinstance(entities, pd.DataFrame) else entities
        return cls(vocabulary, triples, {"data": source, "entities": file, "split": split})

    @property
    def num_entities(self) -> int:
        """Over all types."""
        return len(self.vocabulary.entities)

    @property
    def num_relations(self) -> int:
        """Without inverses."""
        return len(self.vocabulary.relations)

    @cached_property
    def triples(self) -> dict[str, Tensor]:
        """For each part, its [n, 3] head, relation and tail numbers."""
        numbers = {name: number for number, name in enumerate(self.vocabulary.relations)}
        found: dict[str, list[Tensor]] = {part: [] for part in splits.PARTS}
        for etype in self._graph.canonical_etypes:
            head_type, relation, tail_type = etype
            heads, tails = self._graph.edges(etype=etype)
            heads, tails = (
                heads + self._type_starts[head_type],
                tails + self._type_starts[tail_type],
            )
            edges = torch.stack([heads, torch.full_like(heads, numbers[relation]), tails], dim=1)
            for part, pieces in found.items():
                pieces.append(edges[self._graph.edges[etype].data[f"{part}_mask"]])
        return {part: torch.cat(pieces) for part, pieces in found.items()}

    def to_dgl(self, part: str | None = None) -> "dgl.DGLGraph":
        """The heterograph, with `train_mask`, `valid_mask` and `test_mask` on its edges.

        Args:
            part: Keep only the edges of this part, and every node.
        """
        if part is None:
            return self._graph.clone()
        if part not in splits.PARTS:
            raise InputError(f"{part!r} is not one of {', '.join(splits.PARTS)}")
        etypes = self._graph.canonical_etypes
        masks = {etype: self._graph.edges[etype].data[f"{part}_mask"] for etype in etypes}
        return dgl.edge_subgraph(self._graph, masks, relabel_nodes=False, store_ids=False)

    def __repr__(self) -> str:
        counts = ", ".join(f"{len(rows):,} {part}" for part, rows in self.triples.items())
        return (
            f"KnowledgeGraph({self.num_entities:,} entities, {self.num_relations:,} relations; "
            f"{counts} triples)"
        )

    def _build_heterograph(self, triples: dict[str, Tensor]) -> "dgl.DGLGraph":
        types = list(self._type_sizes)
        type_of = np.repeat(np.arange(len(types)), list(self._type_sizes.values()))
        heads, relations, tails = torch.cat([triples[part] for part in splits.PARTS]).numpy().T
        part_of = np.repeat(
            np.arange(3, dtype=np.int8), [len(triples[part]) for part in splits.PARTS]
        )
        shape = (len(types), self.num_relations, len(types))
        kinds = pd.Series(np.ravel_multi_index((type_of[heads], relations, type_of[tails]), shape))

        edges, parts = {}, {}
        for kind, rows in kinds.groupby(kinds).indices.items():
            head_type, relation, tail_type = np.unravel_index(kind, shape)
            etype = (types[head_type], self.vocabulary.relations[relation], types[tail_type])
            edges[etype] = (
                torch.from_numpy(heads[rows] - self._type_starts[etype[0]]),
                torch.from_numpy(tails[rows] - self._type_starts[etype[2]]),
            )
            parts[etype] = torch.from_numpy(part_of[rows])
        graph = dgl.heterograph(edges, self._type_sizes)
        for etype, part_of_edge in parts.items():
            for index, part in enumerate(splits.PARTS):
                graph.edges[etype].data[f"{part}_mask"] = part_of_edge == index
        return graph
