"""Every setting of a run. presets/models.yaml has each model's departures from these defaults."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from mmkgc_dgl.errors import InputError

Composition = Literal["subtract", "multiply", "correlate"]
Loss = Literal["softmax", "binary", "adversarial"]
Metric = Literal["mrr", "hits@1", "hits@3", "hits@10"]


def _require(section: object, low: float, high: float, names: str) -> None:
    prefix = type(section).__name__.removesuffix("Config").lower()
    for name in names.split():
        value = getattr(section, name)
        if not low <= value < high:
            bound = f"at least {low}" + (f" and below {high}" if high < math.inf else "")
            raise InputError(f"{prefix}.{name}".lstrip(".") + f" must be {bound}, not {value}")


@dataclass
class SplitConfig:
    """How one table of triples is split.

    Args:
        by: `pairs` keeps all triples between two entities in one part. `rows` splits row by row,
            as the papers do, which lets a reversed or renamed edge leak into the test part.
            `entities` holds out entities of one type with all their triples: a cold start.
        held_out: The share of the triples, or of those entities, for valid and again for test.
        seed: Separate from the run's seed, so that repeated runs share a split.
        type: For `entities`, their type.
    """

    by: Literal["pairs", "rows", "entities"] = "pairs"
    held_out: float = 0.1
    seed: int = 0
    type: str | None = None

    def __post_init__(self) -> None:
        if self.by not in ("pairs", "rows", "entities"):
            raise InputError(f"split.by must be pairs, rows or entities, not {self.by!r}")
        if (self.by == "entities") != (self.type is not None):
            raise InputError("split.by entities and split.type, such as Compound, go together")
        _require(self, 1e-6, 0.5, "held_out")
        _require(self, 0, 2**32, "seed")


@dataclass
class TextConfig:
    """The text encoder.

    Args:
        encoder: A Hugging Face model's name or folder.
        max_tokens: Longer texts are cut.
        spelling_width: Of the vector of letter runs beside the encoder's; 0 for none.
    """

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    max_tokens: int = 64
    spelling_width: int = 0

    def __post_init__(self) -> None:
        _require(self, 4, math.inf, "max_tokens")
        _require(self, 0, math.inf, "spelling_width")


@dataclass
class MoleculeConfig:
    """The molecule encoders.

    Args:
        gin: Where the GIN's weights come from: `pretrain` (attribute masking on this dataset),
            `published` (DGL's checkpoint), the path of a file, or `none` for no GIN.
        gin_width: For `pretrain`.
        gin_layers: For `pretrain`.
        gin_steps: For `pretrain`.
        fingerprint_bits: The length of the Morgan fingerprint beside the GIN; 0 for none.
    """

    gin: str = "pretrain"
    gin_width: int = 128
    gin_layers: int = 3
    gin_steps: int = 300
    fingerprint_bits: int = 1024

    def __post_init__(self) -> None:
        _require(self, 1, math.inf, "gin_width gin_steps")
        _require(self, 2, math.inf, "gin_layers")
        _require(self, 1 if self.gin == "none" else 0, math.inf, "fingerprint_bits")


@dataclass
class ImageConfig:
    """The image encoder, and which images it sees.

    Args:
        encoder: A Hugging Face vision model's name or folder.
        per_entity: The most images of a folder, taken in the order of their names.
        draw_molecules: Give a compound without a picture RDKit's drawing of it. Naming image among
            the modalities of a graph that has no pictures turns this on.
        root: A folder whose files the image column may lead to, beside the table's own.
    """

    encoder: str = "google/vit-base-patch16-224"
    per_entity: int = 7
    draw_molecules: bool = False
    root: str | None = None

    def __post_init__(self) -> None:
        _require(self, 1, math.inf, "per_entity")


@dataclass
class StructureConfig:
    """The graph encoder whose vectors start CamE's tables, and the shape of the model `compgcn`.

    Args:
        encoder: Which one CamE starts from.
        composition: How CompGCN combines a neighbour and a relation.
        layers: Rounds of message passing.
        dropout: Within the encoder.
        steps: Full-graph pre-training steps; 0 starts the tables at random.
        batch_size: Queries per step.
        learning_rate: For Adam.
    """

    encoder: Literal["compgcn", "graphsage"] = "compgcn"
    composition: Composition = "multiply"
    layers: int = 1
    dropout: float = 0.1
    steps: int = 0
    batch_size: int = 1024
    learning_rate: float = 0.01

    def __post_init__(self) -> None:
        _require(self, 1, math.inf, "layers batch_size")
        _require(self, 0, math.inf, "steps learning_rate")
        _require(self, 0, 1, "dropout")


@dataclass
class CamEConfig:
    """CamE's shape.

    Args:
        decoder: `convolution` is the paper's. `bilinear` is ComplEx's product, with a relation that
            MMF and RIC adapt to the entity.
        width: Of the entity and relation tables. 0 chooses 256, or 512 for a graph with ten or
            more train triples per entity.
        fusion_width: Of the space in which modalities meet.
        heads: Per TCA module.
        temperature: The starting value of the learned factor of Eq. 8.
        interval: Head i runs at temperature * interval * i.
        threshold: Features whose layer norm is below this are exchanged.
        filters: For `convolution`, per branch.
        filter_size: For `convolution`, the side of a filter.
        input_dropout: Before each convolution, or before the relation is adapted.
        channel_dropout: For `convolution`, of whole filters.
        output_dropout: For `convolution`, after each branch's linear layer.
        residual: Add each TCA's input to its output. Not in the paper.
        candidate_features: Add projected modalities to the entity table. Not in the paper.
        n3: For `bilinear`, as `embedding.n3`.
        entity_dropout: For `bilinear`, the share of the steps in which a compound has only its
            features, as a new one does.
        feature_rate: The share of the learning rate for the maps of `candidate_features`.
        decoder_rate: The share of the learning rate for the decoder, MMF and RIC.
        exchange: Off for the ablation without EX.
        attention: Off for the ablation without TCA.
        fusion: Off for the ablation without MMF.
        interaction: Off for the ablation without RIC.
    """

    decoder: Literal["bilinear", "convolution"] = "bilinear"
    width: int = 0
    fusion_width: int = 32
    heads: int = 2
    temperature: float = 1.0
    interval: float = 5.0
    threshold: float = -0.5
    filters: int = 128
    filter_size: int = 9
    input_dropout: float = 0.2
    channel_dropout: float = 0.5
    output_dropout: float = 0.5
    residual: bool = True
    candidate_features: bool = True
    n3: float | Literal["auto"] = "auto"
    entity_dropout: float = 0.3
    feature_rate: float = 0.6
    decoder_rate: float = 0.15
    exchange: bool = True
    attention: bool = True
    fusion: bool = True
    interaction: bool = True

    def __post_init__(self) -> None:
        _require(self, 0, math.inf, "width")
        _require(self, 1, math.inf, "fusion_width heads filters filter_size")
        _require(self, 1e-6, math.inf, "temperature interval")
        _require(self, -math.inf, math.inf, "threshold")
        _require(self, 0, 1, "input_dropout channel_dropout output_dropout entity_dropout")
        _require(self, 0, math.inf, "feature_rate decoder_rate" + " n3" * (self.n3 != "auto"))
        if self.decoder == "bilinear" and self.width % 2:
            raise InputError(f"came.width must be even for the bilinear decoder, not {self.width}")

    def sized_for(self, entities: int, triples: int) -> "CamEConfig":
        """With a width. The more links an entity has, the more its vector has to hold."""
        return replace(self, width=self.width or (512 if triples >= 10 * entities else 256))

    @property
    def trains_for_newcomers(self) -> bool:
        """Whether training asks of any entity without its own vector."""
        return self.decoder == "bilinear" and self.candidate_features and self.entity_dropout > 0


@dataclass
class VotesConfig:
    """The second look at a trained model's best candidates. Any model can have it.

    Args:
        shortlist: Candidates per query that get a bonus; 0 for no votes.
        voters: Similar entities per entity and kind of likeness.
        pilots: The most models that are trained, each without a tenth of train, to learn what
            votes are worth. A large graph needs only one.
        pilot_share: A pilot's epochs, as a share of those that gave the best weights.
        always: Keep the votes even if they lower `training.select_by` on valid.
    """

    shortlist: int = 0
    voters: int = 32
    pilots: int = 4
    pilot_share: float = 0.4
    always: bool = False

    def __post_init__(self) -> None:
        _require(self, 0, math.inf, "shortlist")
        _require(self, 1, math.inf, "voters")
        _require(self, 1, 11, "pilots")
        _require(self, 1e-6, math.inf, "pilot_share")


@dataclass
class EmbeddingConfig:
    """The baselines' tables. The defaults depend on the model; compgcn has only width and dropout.

    Args:
        width: Real numbers per entity, so twice ComplEx's rank.
        spread: The standard deviation that the tables and the features' maps start with.
        dropout: Of a query's entity.
        n3: The weight of the penalty on cubed coordinates. `auto` is smaller the denser the graph.
        norm: Of the distance in transe, transae and rotate.
        relation_prediction: For complex and rsme, the weight of naming a triple's relation.
        reconstruction: For transae, the weight of the autoencoder's error.
        feature_share: For rsme, the features' share of an entity's vector.
    """

    width: int = 256
    spread: float = 0.05
    dropout: float = 0.0
    n3: float | Literal["auto"] = 0.0
    norm: Literal[1, 2] = 1
    relation_prediction: float = 0.0
    reconstruction: float = 3.0
    feature_share: float = 0.6

    def __post_init__(self) -> None:
        _require(self, 1, math.inf, "width")
        _require(self, 1e-9, math.inf, "spread")
        _require(self, 0, math.inf, "relation_prediction reconstruction")
        if self.n3 != "auto":
            _require(self, 0, math.inf, "n3")
        _require(self, 0, 1, "dropout feature_share")


@dataclass
class ConvEConfig:
    """ConvE's convolution.

    Args:
        filters: Each is 3 by 3.
        channel_dropout: After the convolution.
        output_dropout: After the linear layer.
    """

    filters: int = 32
    channel_dropout: float = 0.2
    output_dropout: float = 0.3

    def __post_init__(self) -> None:
        _require(self, 1, math.inf, "filters")
        _require(self, 0, 1, "channel_dropout output_dropout")


@dataclass
class TrainingConfig:
    """The objective and the optimiser.

    Args:
        loss: `binary` is CamE's Eq. 16. `adversarial` is RotatE's, and needs `negatives`.
        negatives: Sampled non-answers per query (1-to-K); 0 scores every entity (1-to-N).
        margin: For `adversarial`, the distance that parts answers from the rest.
        adversarial_temperature: For `adversarial`, how much more a negative weighs the higher it
            scores; 0 weighs all alike.
        label_smoothing: The share of each label that is spread over all candidates.
        answer_weighting: A query weighs its number of answers to this power.
        batch_size: Queries per step. `auto` is a 128th of the train queries, from 512 to 2,048.
        optimiser: Torch's, with its usual constants.
        learning_rate: Of the first epoch.
        learning_rate_decay: The share of the rate that is lost with each epoch.
        validate_every: Epochs between validations, which are also the checkpoints.
        patience: Stop after this many validations without a new best; 0 never stops early.
        select_by: The validation metric that picks the weights to keep.
        precision: Of a step's matrix products. `auto` is bfloat16 on a GPU that has it, and
            float32 elsewhere. Weights, losses and ranks are always float32.
        cuda_graph: On a GPU and under Adam, replay the step as a CUDA graph.
    """

    loss: Loss = "softmax"
    negatives: int = 0
    margin: float = 9.0
    adversarial_temperature: float = 1.0
    label_smoothing: float = 0.3
    answer_weighting: float = 1.0
    batch_size: int | Literal["auto"] = 256
    optimiser: Literal["adam", "adagrad"] = "adam"
    learning_rate: float = 0.005
    learning_rate_decay: float = 0.04
    validate_every: int = 2
    patience: int = 8
    select_by: Metric = "mrr"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    cuda_graph: bool = True

    def __post_init__(self) -> None:
        _require(self, 0, math.inf, "negatives answer_weighting learning_rate patience")
        _require(self, 0, 1, "label_smoothing learning_rate_decay")
        _require(self, 1, math.inf, "validate_every")
        if self.batch_size != "auto":
            _require(self, 2, math.inf, "batch_size")  # batch norm needs two
        _require(self, 0, math.inf, "margin adversarial_temperature")
        if self.loss == "adversarial" and not self.negatives:
            raise InputError("the adversarial loss needs training.negatives")

    def batch_size_for(self, queries: int) -> int:
        """A step's fixed cost grows with the entities, so `auto` takes fewer on a large graph."""
        automatic = min(max(queries // 128, 512), 2048)
        return min(automatic if self.batch_size == "auto" else self.batch_size, queries)


@dataclass
class Config:
    """A run.

    Args:
        data: `demo`, a dataset folder, or one table of triples.
        entities: A table of ids with any of type, name, description, smiles and image.
        model: came, transe, distmult, complex, conve, compgcn, rotate, a-rotate, duale, pairre,
            ikrl, mtakgr, transae or rsme. Each has its own defaults for the other settings.
        modalities: Comma-separated: structure, text, molecule, image, or a name in `vectors`. By
            default, all that the data has.
        vectors: Your own vectors as modalities, keyed by entity id: --vectors.NAME FILE.
        shuffle_features: A control: permute each modality's vectors among the entities of a type.
        epochs: The most passes over the training queries.
        seed: On the CPU, the same seed gives the same weights.
        device: `cpu`, `cuda`, `cuda:N`, or `auto` for a GPU if there is one.
    """

    data: str = "demo"
    entities: str | None = None
    model: str = "came"
    modalities: list[str] | str | None = None
    vectors: dict[str, str] = field(default_factory=dict)
    shuffle_features: bool = False
    epochs: int = 40
    seed: int = 0
    device: str = "auto"
    split: SplitConfig = field(default_factory=SplitConfig)
    text: TextConfig = field(default_factory=TextConfig)
    molecule: MoleculeConfig = field(default_factory=MoleculeConfig)
    image: ImageConfig = field(default_factory=ImageConfig)
    structure: StructureConfig = field(default_factory=StructureConfig)
    came: CamEConfig = field(default_factory=CamEConfig)
    votes: VotesConfig = field(default_factory=VotesConfig)
    embedding: EmbeddingConfig = field(default_factory=EmbeddingConfig)
    conve: ConvEConfig = field(default_factory=ConvEConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)

    def __post_init__(self) -> None:
        _require(self, 1, math.inf, "epochs")
        _require(self, 0, 2**32, "seed")
        self.model = self.model.lower()
        self.vectors = {name.lower(): path for name, path in self.vectors.items()}
        if isinstance(self.modalities, str):
            self.modalities = self.modalities.split(",")
        if self.modalities is not None:
            self.modalities = [name.strip().lower() for name in self.modalities]

    @property
    def uses_structure(self) -> bool:
        """Whether structure is among the modalities."""
        return self.modalities is None or "structure" in self.modalities
