"""What a study is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from mmkgc_dgl.errors import InputError


class Kind(NamedTuple):
    """A study's line in the help, the options that it takes, and its usual number of seeds."""

    summary: str
    options: str
    seeds: int = 3


# Those that measure time take no jobs: runs side by side slow each other.
KINDS = {
    "models": Kind("metrics of each model", "models side jobs"),
    "ablations": Kind("metrics without each part and modality", "ablations side jobs"),
    "sweep": Kind("metrics against a setting's value", "sweep side jobs"),
    "types": Kind("metrics by pair of entity types", "models side jobs"),
    "convergence": Kind("valid MRR against training time", "models ablations"),
    "scaling": Kind("training and test time against graph size", "ablations fractions"),
    "diamonds": Kind("whether similar molecules take the same relation", "", seeds=100),
}


@dataclass
class Request:
    """The options of `run_study`, checked. A list may be given as one comma-separated string."""

    kind: str
    out: str | Path
    seeds: int | None = None
    jobs: int = 1
    models: Sequence[str] = ()
    ablations: Sequence[str] = ()
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    fractions: Sequence[float] = ()
    side: str = "both"

    def __post_init__(self) -> None:
        self.kind, self.side = str(self.kind).lower(), str(self.side).lower()
        if self.kind not in KINDS:
            raise InputError(f"unknown study {self.kind!r}; choose from {', '.join(KINDS)}")
        allowed = ["kind", "out", "seeds", *KINDS[self.kind].options.split()]
        for option in fields(self):
            value = getattr(self, option.name)
            if option.name not in allowed and value and value != option.default:
                raise InputError(
                    f"the {self.kind} study takes no {option.name}, only {', '.join(allowed[1:])}"
                )
        for name, count in {"seeds": self.num_seeds, "jobs": self.jobs}.items():
            if not isinstance(count, int) or count < 1:
                raise InputError(f"{name} must be a whole number from 1, not {count!r}")
        if self.side not in ("both", "head", "tail"):
            raise InputError(f"side must be both, head or tail, not {self.side!r}")
        if not isinstance(self.sweep, Mapping) or not all(
            isinstance(values, list | tuple | range) and values for values in self.sweep.values()
        ):
            raise InputError("a sweep needs a list of values for each setting: came.heads=1,2,3")
        self.models, self.ablations = _items(self.models), _items(self.ablations)
        self.fractions = list(map(_fraction, _items(self.fractions)))

    @property
    def num_seeds(self) -> int:
        """As given, or the kind's usual number."""
        return KINDS[self.kind].seeds if self.seeds is None else self.seeds


def _items(given: Sequence[Any]) -> list[str]:
    items = given.split(",") if isinstance(given, str) else given
    return list(dict.fromkeys(str(item).strip().lower() for item in items))


def _fraction(text: str) -> float:
    try:
        if 0 < float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise InputError(f"a fraction must be above 0 and at most 1, not {text!r}")
