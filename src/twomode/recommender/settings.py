"""The settings of a recommender, and their text form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from twomode.projection import FunctionMeasure, WeightSource
from twomode.recommender.confidence import AUTO, DEFAULT_WEIGHTING
from twomode.runtime import format_option

type Measure = str | Callable[..., float]


@dataclass(frozen=True)
class Settings:
    """A method's name with the keywords of `Recommender`. `make_settings` returns validated ones."""

    method: str
    measure: Measure | None = None
    params: Mapping[str, float] = field(default_factory=dict)
    top_k: int | None = None
    min_shared: int = 1
    normalize: bool = True
    weighting: str = DEFAULT_WEIGHTING
    # True for older model files, in which any weight makes a neighbor and isolated nodes count in `n_other`.
    counts_all_pairs: bool = False
    # `Model.build_settings` copies these two from the model class.
    setting_names: tuple[str, ...] = field(default=(), repr=False)
    method_defaults: Settings | None = field(default=None, repr=False)

    @property
    def similarity_measure(self) -> Measure:
        """`measure`, for a method that has one."""
        assert self.measure is not None
        return self.measure

    @property
    def history_weighting(self) -> str:
        """The weighting of the scored user's own edges."""
        return DEFAULT_WEIGHTING if self.weighting == AUTO else self.weighting

    def to_keywords(self) -> dict[str, Any]:
        """Return the keywords of `Recommender` that the method accepts, with their values."""
        values = vars(self) | {"params": dict(self.params)}
        return {name: values[name] for name in ("method", *self.setting_names)}

    def check_weighting(self, source: WeightSource) -> None:
        """Raise InputError if a weighting other than the default has no weights to read."""
        if self.weighting not in ("binary", (self.method_defaults or self).weighting):
            source._require_weights(format_option("weighting", self.weighting))

    @property
    def label(self) -> str:
        """A short name for the measure; empty for a method that has none."""
        if self.measure and self.measure == (self.method_defaults or self).measure:
            return "default"
        return FunctionMeasure(self.measure).label if callable(self.measure) else str(self.measure or "")

    @property
    def details(self) -> str:
        """The parameters, `top_k`, and the other settings that differ from their defaults."""
        parts = [f"{name}={value:g}" for name, value in self.params.items()]
        parts += [] if self.measure is None else [f"top_k={self.top_k}"]
        for name in ("min_shared", "normalize", "weighting"):
            if getattr(self, name) != getattr((self.method_defaults or self), name):
                parts.append(f"{name}={getattr(self, name)}")
        return ", ".join(parts)

    def __str__(self) -> str:
        arguments = ", ".join(filter(None, [self.label and f"measure={self.label}", self.details]))
        return f"{self.method} ({arguments})" if arguments else self.method
