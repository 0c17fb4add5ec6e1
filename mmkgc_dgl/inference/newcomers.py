"""Gives compounds that a run never saw their features, and ranks answers for them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from mmkgc_dgl.errors import InputError
from mmkgc_dgl.features.feature import Feature
from mmkgc_dgl.features.images import FittedDrawings
from mmkgc_dgl.features.molecules import FittedMolecules, read_molecules
from mmkgc_dgl.features.text import FittedTexts, texts_of
from mmkgc_dgl.inference.predictor import Predictor
from mmkgc_dgl.notices import abridged, log, progress
from mmkgc_dgl.runs.folder import RunInputs

_BATCH_SIZE = 2048


class Encoded(NamedTuple):
    """A batch of compounds.

    Attributes:
        usable: A bool per compound. Those that are true are the newcomers, numbered from 0.
        features: Of the newcomers.
        same_as: For each newcomer, the run's entity that is the same molecule, or -1.
    """

    usable: np.ndarray
    features: dict[str, Feature]
    same_as: np.ndarray


class Newcomers:
    """Holds a run's encoders, each loaded when it is first needed."""

    def __init__(self, inputs: RunInputs, predictor: Predictor, device: torch.device) -> None:
        images = inputs.encoders.get("image")
        self._draws = images is not None and bool(images.tensors["drawn"])
        self._reads_smiles = self._draws or "molecule" in inputs.encoders
        if not self._reads_smiles and "text" not in inputs.encoders:
            cause = "this run uses only the structure"
            if images is not None:
                cause = "this run encodes only pictures, and drew no molecule"
            elif inputs.features:
                cause = f"this run's {', '.join(inputs.features)} vectors were supplied ready-made"
            raise InputError(
                f"cannot encode a new compound: {cause}; train a model such as came on a graph "
                "with a smiles column"
            )
        self._inputs, self._predictor, self._device = inputs, predictor, device

    def screen(
        self, compounds: pd.DataFrame, relation: int, top: int, any_type: bool
    ) -> pd.DataFrame:
        """See `Run.screen`. `compounds` is from `read_compounds`."""
        relation = self._from_the_compounds_side(relation)
        self._check_modalities(compounds)
        labels = compounds["id"].where(compounds["id"] != "", compounds["name"])
        labels = labels.where(labels != "", compounds["smiles"])
        ids = self._inputs.vocabulary.entities["id"]
        tables, usable, repeats = [], [], []
        for start in progress(range(0, len(compounds), _BATCH_SIZE), "screening"):
            batch = compounds.iloc[start : start + _BATCH_SIZE]
            encoded = self.encode(batch)
            usable.append(encoded.usable)
            if len(rows := batch.index[encoded.usable]):
                answers, counts = self._predictor.answer(
                    torch.arange(len(rows)), relation, top, False, any_type, encoded.features
                )
                answers.insert(0, "row", rows[answers.pop("asker").to_numpy()])
                tables.append(answers)
                known = encoded.same_as >= 0
                pairs = zip(labels[rows[known]], ids[encoded.same_as[known]], strict=True)
                repeats += [f"{label!r} is {entity}" for label, entity in pairs]

        skipped = compounds[~np.concatenate(usable)]
        self._report_skipped(skipped, len(compounds))
        if repeats:
            log.info(
                f"already in the graph, but treated as new ({len(repeats):,}): {abridged(repeats)}"
            )
        table = pd.concat(tables, ignore_index=True)
        table.insert(1, "compound", labels[table["row"]].array)
        table.attrs = {"candidates": int(counts[0]), "skipped": skipped.index.tolist()}
        return table

    def encode(self, compounds: pd.DataFrame) -> Encoded:
        """The vectors that training would have given these rows of `read_compounds`."""
        texts, features = texts_of(compounds), {}
        if self._reads_smiles:
            usable, molecules, keys = read_molecules(compounds["smiles"])
            same_as = np.full(len(molecules), -1)
            if molecules and "molecule" in self._inputs.encoders:
                same_as = self._molecules.entities(keys)
                features["molecule"] = self._molecules.feature(molecules)
            if molecules and self._draws:
                features["image"] = self._drawings.feature(molecules)
        else:
            usable = (texts != "").to_numpy(bool)
            same_as = np.full(usable.sum(), -1)
        texts = texts[usable]
        if "text" in self._inputs.encoders and len(having := np.flatnonzero(texts != "")):
            given = texts.iloc[having].tolist()
            features["text"] = self._texts.feature(torch.from_numpy(having), given)
        return Encoded(usable, features, same_as)

    @cached_property
    def _molecules(self) -> FittedMolecules:
        state, config = self._inputs.encoders["molecule"], self._inputs.config.molecule
        return FittedMolecules(state, config, self._device)

    @cached_property
    def _drawings(self) -> FittedDrawings:
        state, config = self._inputs.encoders["image"], self._inputs.config.image
        return FittedDrawings(state, config, self._device)

    @cached_property
    def _texts(self) -> FittedTexts:
        return FittedTexts(self._inputs.encoders["text"], self._inputs.config.text, self._device)

    def _from_the_compounds_side(self, relation: int) -> int:
        """The relation, or its inverse if compounds are its tails."""
        vocabulary = self._inputs.vocabulary
        ends = self._predictor.triples_of(relation)[:, [0, 2]]
        heads, tails = self._inputs.is_compound()[ends].sum(dim=0).tolist()
        name = vocabulary.relations[relation]
        if not heads and not tails:
            raise InputError(
                f"compounds are on neither side of {name!r}: it links no entity that has a SMILES"
            )
        # By a wide margin, as either side of a link between two compounds may lack some SMILES.
        if tails <= 2 * heads:
            return relation
        log.info(f"compounds are the tails of {name!r}, so the answers are its heads")
        return relation + len(vocabulary.relations)

    def _check_modalities(self, compounds: pd.DataFrame) -> None:
        has_text = (texts_of(compounds) != "").any()
        if not self._reads_smiles:
            cause = "this run has no molecule encoder"
            if "molecule" in self._inputs.features:
                cause = "this run's molecule vectors were supplied ready-made"
            if not has_text:
                raise InputError(f"cannot encode a SMILES: {cause}; give the compound a text")
            log.warning(f"only the text is used, not the SMILES: {cause}")
        elif has_text and "text" not in self._inputs.encoders:
            log.warning("only the SMILES is used, not the text: this run has no text encoder")
        config = self._inputs.config
        if config.model == "came" and not config.came.trains_for_newcomers:
            log.warning(
                "this run never learned to answer from features alone, so expect poor answers; "
                "came's defaults do"
            )
        if config.shuffle_features:
            log.warning("this run was trained on shuffled features, so its answers are a control")

    def _report_skipped(self, skipped: pd.DataFrame, total: int) -> None:
        if len(skipped) == total:
            first = repr(skipped["smiles"].iloc[0])
            which = f"the SMILES {first}" if total == 1 else f"any of the SMILES, such as {first}"
            raise InputError(f"RDKit cannot read {which}")
        if len(skipped):
            fault = "an unreadable SMILES" if self._reads_smiles else "no text"
            rows = "".join(
                f"\n  row {row}: {smiles!r}" + (f" ({label!r})" if label else "")
                for row, smiles, label in skipped[["smiles", "id"]].itertuples()
            )
            log.warning(f"skipped {len(skipped):,} of {total:,} compounds, with {fault}:{rows}")
