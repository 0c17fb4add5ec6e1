"""A trained model with its graph."""

from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import pandas as pd
import torch
from torch import Tensor

from mmkgc_dgl.data.compounds import CompoundSource, read_compounds
from mmkgc_dgl.data.vocabulary import LEARNED_FIELD
from mmkgc_dgl.devices import choose_device
from mmkgc_dgl.errors import InputError, first_line
from mmkgc_dgl.evaluation.metrics import Metrics, summarise
from mmkgc_dgl.evaluation.ranks import Ranker, Side
from mmkgc_dgl.inference.predictor import Predictor
from mmkgc_dgl.models import MODELS, LinkModel
from mmkgc_dgl.models.votes import WithVotes
from mmkgc_dgl.runs.folder import RunInputs, RunResults, read_run

if TYPE_CHECKING:
    import dgl

    from mmkgc_dgl.inference.newcomers import Newcomers


class Run:
    """What `fit` and `load` return.

    Attributes:
        model: With its best weights.
        config: Every setting that it was trained with.
        vocabulary: Its entities and relations.
        metrics: The contents of `metrics.json`.
        history: A record per validation.
        folder: Where it is saved, if it is.
    """

    def __init__(
        self, model: LinkModel, inputs: RunInputs, results: RunResults, folder: Path | None
    ) -> None:
        self.model, self.folder = model.eval(), folder
        self.config, self.vocabulary = inputs.config, inputs.vocabulary
        self.metrics, self.history = results.metrics, results.history
        self._inputs, self._triples = inputs, inputs.triples

    def evaluate(self, split: str = "test", side: Side = "both") -> Metrics:
        """Filtered MRR, MR and Hits@1/3/10 over all entities, overall and under `by_relation`."""
        for value, choices in ((split, tuple(self._triples)), (side, get_args(Side))):
            if value not in choices:
                raise InputError(f"{value!r} is not one of {', '.join(choices)}")
        ranker = Ranker(
            self._triples, len(self.vocabulary.entities), len(self.vocabulary.relations)
        )
        return summarise(ranker.rank(self.model, split, side), self.vocabulary.relations)

    def predict(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        top: int = 10,
        include_known: bool = False,
        any_type: bool = False,
        *,
        smiles: str | None = None,
        text: str | None = None,
    ) -> pd.DataFrame:
        """The best tails of (head, relation, ?), or the best heads of (?, relation, tail).

        Args:
            head: An id or a name, in any letter case.
            relation: A name, in any letter case.
            tail: Instead of `head`.
            top: The most rows to return.
            include_known: Also list answers that train, valid or test already has.
            any_type: Also list entities of types that this side of the relation never has.
            smiles: Instead of `head`, a compound that the run need not have seen. It takes the
                side of the relation that compounds are on.
            text: With `smiles`, its name and description, as `name. description`.

        Returns:
            Columns rank, id, name, type, score and known. A score orders the candidates of one
            query; it is not a probability. `attrs["candidates"]` is how many were ranked.
        """
        if relation is None or sum(given is not None for given in (head, tail, smiles)) != 1:
            raise InputError("give a relation, and either a head or a tail or a SMILES")
        if smiles is not None:
            compound = pd.DataFrame({"smiles": [smiles], "description": [text]})
            return self._screen(compound, relation, top, any_type).drop(columns=["row", "compound"])
        if text is not None:
            raise InputError("a text describes a new compound, so it needs a SMILES")
        _check_top(top)
        entity = self.vocabulary.entity_number(str(head if tail is None else tail))
        number = self.vocabulary.relation_number(relation)
        number += 0 if tail is None else len(self.vocabulary.relations)
        answers, counts = self._predictor.answer(
            torch.tensor([entity]), number, top, include_known, any_type
        )
        answers.attrs["candidates"] = int(counts[0])
        return answers.drop(columns="asker")

    def screen(
        self, compounds: CompoundSource, relation: str, top: int = 10, any_type: bool = False
    ) -> pd.DataFrame:
        """`predict(smiles=...)` for many compounds, as one long table in their order.

        Args:
            compounds: A `.smi` file of `SMILES [id]` lines; a table or a frame with the column
                smiles and any of id, name and description; or a list of SMILES.
            relation: A name, in any letter case.
            top: The most rows for each compound.
            any_type: As for `predict`.

        Returns:
            Columns row (in the file or list, from 1), compound (its id, name or SMILES),
            rank, id, name, type and score. `attrs["skipped"]` has the rows that could not be read.
        """
        return self._screen(compounds, relation, top, any_type).drop(columns="known")

    @torch.no_grad()
    def vectors(self) -> dict[str, Tensor]:
        """For each entity type, the [entities, width] that the model scores as candidates."""
        table = self.model.eval().scorer().candidates
        rows = self.vocabulary.type_rows.items()
        return {name: table[span.start : span.stop].to("cpu", copy=True) for name, span in rows}

    def write_vectors(self, graph: "dgl.DGLGraph", suffix: str = "") -> None:
        """Put `vectors` into `graph.nodes[type].data["learned" + suffix]`.

        `from_dgl` takes no field of such a name for a modality, because under another split these
        vectors would give test edges away.

        Args:
            graph: The one that was given to `from_dgl`, or one from `to_dgl`.
            suffix: Tells the vectors of several runs apart.
        """
        vectors = self.vectors()
        if len(graph.ntypes) == len(vectors) == 1:  # a homogeneous graph's type has no name
            vectors = {graph.ntypes[0]: vectors.popitem()[1]}
        sizes = {name: graph.num_nodes(name) for name in graph.ntypes if graph.num_nodes(name)}
        if sizes != (known := {name: len(rows) for name, rows in vectors.items()}):
            raise InputError(f"the run has the nodes {known}, but this graph has {sizes}")
        for name, rows in vectors.items():
            graph.nodes[name].data[LEARNED_FIELD + suffix] = rows.to(graph.device)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.model, self.vocabulary, self._triples)

    @cached_property
    def _newcomers(self) -> "Newcomers":
        from mmkgc_dgl.inference.newcomers import Newcomers  # imports DGL and RDKit

        return Newcomers(self._inputs, self._predictor, self.model.device)

    def _screen(
        self, compounds: CompoundSource, relation: str, top: int, any_type: bool
    ) -> pd.DataFrame:
        _check_top(top)
        number, rows = self.vocabulary.relation_number(relation), read_compounds(compounds)
        return self._newcomers.screen(rows, number, top, any_type)


def _check_top(top: int) -> None:
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top must be a whole number from 1, not {top!r}")


def load(folder: str | Path, device: str = "auto") -> Run:
    """Open a run folder. It needs neither the data nor the encoders that it was trained from."""
    folder = Path(folder).expanduser()
    inputs, results = read_run(folder)
    model = MODELS[inputs.config.model](inputs.for_model(), inputs.config)
    if results.metrics.get("votes"):
        model = WithVotes(model, inputs.for_model(), inputs.config)
    try:
        model.load_state_dict(results.weights)
    except RuntimeError as error:
        raise InputError(
            f"{folder}: the weights do not fit its config ({first_line(error)})"
        ) from error
    return Run(model.to(choose_device(device)), inputs, results, folder)
