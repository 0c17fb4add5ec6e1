"""The knowledge graph: a DGL heterograph, and the labels of its nodes and edges."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from torch import Tensor

from mmkgc_dgl import settings
from mmkgc_dgl.config import SplitConfig
from mmkgc_dgl.data import heterographs, mkgformer, splits, user_graphs
from mmkgc_dgl.data.datasets import IN_MEMORY, locate
from mmkgc_dgl.data.image_files import ImageFolder
from mmkgc_dgl.data.schema import triples_of
from mmkgc_dgl.data.tables import Table, read_table
from mmkgc_dgl.data.vocabulary import Vocabulary
from mmkgc_dgl.dgl_import import dgl
from mmkgc_dgl.errors import InputError
from mmkgc_dgl.notices import log

Entities: TypeAlias = str | Path | pd.DataFrame | None
Split: TypeAlias = SplitConfig | Mapping[str, Any] | None


def _as_table(entities: Entities) -> tuple[Table | None, ImageFolder]:
    if entities is None:
        return None, ImageFolder()
    if isinstance(entities, pd.DataFrame):
        return Table.from_frame(entities, "the entities frame"), ImageFolder()
    path = Path(entities).expanduser()
    return read_table(path), ImageFolder(path.parent.resolve(), confined=True)


def _into_parts(
    rows: list[Tensor], vocabulary: Vocabulary, source: str, split: SplitConfig
) -> dict[str, Tensor]:
    """Drop repeats, split one list of triples or keep three, and count what leaks between them."""
    if len(rows) > 1 and split != SplitConfig():
        raise InputError(f"{source}: is already split, so it takes no split settings")
    numbered = [splits.distinct(part) for part in rows]
    if repeats := sum(map(len, rows)) - sum(map(len, numbered)):
        log.warning(f"{source}: dropped {repeats:,} repeated triples")
    if split.type is not None:
        triples = splits.split_by_entities(
            numbered[0], vocabulary.entities_of_type(split.type), split
        )
        if between := len(numbered[0]) - sum(map(len, triples.values())):
            log.warning(f"{source}: dropped {between:,} triples that join a valid to a test entity")
    elif len(numbered) == 1:
        triples = splits.split(numbered[0], split)
    else:
        triples = dict(zip(splits.PARTS, numbered, strict=True))
    for part in splits.PARTS[1:]:
        if linked := splits.count_linked_in_train(triples["train"], triples[part]):
            log.warning(
                f"{source}: {linked:,} of {len(triples[part]):,} {part} triples join two "
                "entities that train also joins, which can flatter the metrics"
            )
    return triples


class KnowledgeGraph:
    """Typed entities and their triples, split into train, valid and test.

    Attributes:
        vocabulary: The labels. Entities are numbered type by type, in the order of `ntypes`.
        triples: For each part, its [n, 3] head, relation and tail numbers.
        node_vectors: For each modality that a DGL graph's nodes brought, its vectors by node type.
        image_folder: Where the paths in the entities' image column start.
        origin: The settings `data`, `entities` and `split` that it was read with.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        triples: dict[str, Tensor],
        graph: "dgl.DGLGraph",
        origin: Mapping[str, Any],
    ) -> None:
        if len(vocabulary.entities) < 2:
            raise InputError(f"{origin['data']}: has only one entity, so there is nothing to rank")
        self.vocabulary, self.triples, self._graph, self.origin = vocabulary, triples, graph, origin
        self.node_vectors: dict[str, dict[str, Tensor]] = {}
        self.image_folder = ImageFolder()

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
        attributes: Table | None
        if files.mkgformer and entities is None:
            labels = (x for part in parts for side in ("head", "tail") for x in part[side].unique())
            attributes, images = mkgformer.read_entities(files.mkgformer, labels)
        else:
            attributes, images = _as_table(files.entities if entities is None else entities)
        return cls._from_labels(parts, attributes, images, str(path), entities, split)

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, entities: Entities = None, split: Split = None
    ) -> "KnowledgeGraph":
        """Split a frame with columns head, relation and tail. The rest is as for `read`."""
        triples = triples_of(Table.from_frame(frame, "the triples frame"), has_header=True)
        attributes, images = _as_table(entities)
        return cls._from_labels([triples], attributes, images, IN_MEMORY["frame"], entities, split)

    @classmethod
    def from_dgl(
        cls,
        graph: "dgl.DGLGraph",
        nodes: Mapping[str, pd.DataFrame] | None = None,
        features: Collection[str] | None = None,
        relations: Sequence[str] | None = None,
        split: Split = None,
    ) -> "KnowledgeGraph":
        """Adopt a DGL graph, which is not changed. Node 7 of the type `drug` is `drug::7`.

        Args:
            graph: A heterograph, or a homogeneous graph with an `etype` on its edges. It is split,
                unless it has a `train_mask`, `valid_mask` and `test_mask` on its edges.
            nodes: For some node types, a frame with a row per node, in their order, and any of the
                columns name, description, smiles and image.
            features: The node fields that are modalities; by default all that hold float vectors.
            relations: The name of each value of `etype`.
            split: How to split a graph without masks.
        """
        source, split = IN_MEMORY["dgl"], settings.resolve({"split": split}).split
        graph = user_graphs.as_heterograph(graph, relations)
        is_split = user_graphs.settle_masks(graph)
        vocabulary = user_graphs.vocabulary_of(graph, nodes)
        rows = heterographs.masked_triples(graph, vocabulary)
        triples = _into_parts(rows if is_split else rows[:1], vocabulary, source, split)
        if not is_split:
            heterographs.mark_parts(graph, vocabulary, triples)
        kg = cls(vocabulary, triples, graph, {"data": source, "split": split})
        kg.node_vectors = user_graphs.node_vectors(graph, features)
        return kg

    @classmethod
    def _from_labels(
        cls,
        parts: list[pd.DataFrame],
        attributes: Table | None,
        images: ImageFolder,
        source: str,
        entities: Entities,
        split: Split,
    ) -> "KnowledgeGraph":
        split = settings.resolve({"split": split}).split
        vocabulary, rows = Vocabulary.build(parts, attributes)
        triples = _into_parts(rows, vocabulary, source, split)
        file = None if isinstance(entities, pd.DataFrame) else entities
        origin = {"data": source, "entities": file, "split": split}
        kg = cls(vocabulary, triples, heterographs.build(vocabulary, triples), origin)
        kg.image_folder = images
        return kg

    @property
    def num_entities(self) -> int:
        """Over all types."""
        return len(self.vocabulary.entities)

    @property
    def num_relations(self) -> int:
        """Without inverses."""
        return len(self.vocabulary.relations)

    def to_dgl(self, part: str | None = None) -> "dgl.DGLGraph":
        """The heterograph, with `train_mask`, `valid_mask` and `test_mask` on its edges.

        A heterograph given to `from_dgl` keeps its types, its fields, and its order of edges.

        Args:
            part: Keep only the edges of this part, and every node.
        """
        if part is None:
            graph = self._graph.local_var()
            for etype, mask in product(graph.canonical_etypes, heterographs.MASKS.values()):
                graph.edges[etype].data[mask] = graph.edges[etype].data[mask].clone()
            return graph
        if part not in splits.PARTS:
            raise InputError(f"{part!r} is not one of {', '.join(splits.PARTS)}")
        etypes, mask = self._graph.canonical_etypes, heterographs.MASKS[part]
        masks = {etype: self._graph.edges[etype].data[mask] for etype in etypes}
        return dgl.edge_subgraph(self._graph, masks, relabel_nodes=False, store_ids=False)

    def __repr__(self) -> str:
        counts = ", ".join(f"{len(rows):,} {part}" for part, rows in self.triples.items())
        return (
            f"KnowledgeGraph({self.num_entities:,} entities, {self.num_relations:,} relations; "
            f"{counts} triples)"
        )
