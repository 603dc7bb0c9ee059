"""The interface that every recommendation method implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from twomode.errors import InputError
from twomode.graph import Bipartite
from twomode.recommender.confidence import AUTO, WEIGHTINGS
from twomode.recommender.query import Contributions, Query, Reasons
from twomode.recommender.reasons import HistoryReasons
from twomode.recommender.settings import Measure, Settings
from twomode.runtime import Ints, check_choice, check_count, check_number, format_option
from twomode.sparse import Csr

type ParamGrid = Mapping[str, Sequence[float]]
type MatrixReader = Callable[[str, int, int], Csr]  # (member name, row count, column count)

ALPHA_GRID = (0, 0.25, 0.4, 0.55, 0.7, 0.85, 1, 1.25)  # exponents of a degree, for `param_grid`


class Model(ABC):
    """A fitted recommendation method. It works on node indices and arrays, never on ids or tables.

    To add a method, write a subclass in a new file of this package, and list it in `registry.MODELS`. It
    needs `defaults`, `setting_names`, `score_queries`, `get_contributions` and `find_reasons`.
    tests/recommender/test_contract.py then checks it. An instance must be picklable and thread-safe.

    Attributes
    ----------
    defaults : Settings
        The method's name and default settings.
    setting_names : tuple of str
        The keywords of `Recommender` that the method accepts.
    param_grid : mapping
        The values that `tune` tries for each entry of `params`, the most influential parameter first.
    """

    defaults: ClassVar[Settings]
    setting_names: ClassVar[tuple[str, ...]]
    param_grid: ClassVar[ParamGrid] = {}

    def __init__(self, g: Bipartite, settings: Settings) -> None:
        self.graph, self.settings = g, settings
        self._history_reasons = HistoryReasons(g, settings.history_weighting)

    @abstractmethod
    def score_queries(self, query: Query) -> Csr:
        """Return one row of item scores for each history, filtered and ordered as `Query` specifies."""

    @abstractmethod
    def get_contributions(self, query: Query, item_index: int) -> Contributions:
        """Return the terms of the score of `item_index`, for a query with one history."""

    @abstractmethod
    def find_reasons(self, query: Query, rankings: Csr) -> Reasons:
        """Return the main cause of each entry of `rankings`, which has one row for each history."""

    @classmethod
    def fit(
        cls,
        g: Bipartite,
        settings: Settings,
        threads: int | None,
        progress: bool | None,
        item_indices: Ints | None = None,
    ) -> Self:
        """Fit the model. If `item_indices` is given, only histories within those items will be scored."""
        return cls(g, settings)

    @classmethod
    def build_settings(cls, keywords: Mapping[str, Any]) -> Settings:
        """Validate `keywords` and fill in defaults. None selects a default; for `top_k`, "auto" does."""
        names = cls.setting_names
        overrides = {
            name: value
            for name, value in keywords.items()
            if (value != AUTO if name == "top_k" and name in names else value not in (None, AUTO, {}))
        }
        for name in overrides.keys() - names:
            raise InputError(
                f"{format_option('method', cls.defaults.method)} has no {format_option(name)}. "
                f"Its settings are: {', '.join(map(format_option, names))}."
            )
        if overrides.get("measure") == "default":
            del overrides["measure"]
        settings = replace(cls.defaults, **{"params": {}, **overrides})
        if "weighting" in overrides:
            check_choice("weighting", settings.weighting, WEIGHTINGS)
        check_count("top_k", settings.top_k)
        check_count("min_shared", settings.min_shared)
        if not isinstance(settings.params, Mapping):
            raise InputError(
                f"params must map names to numbers, as in {{'alpha': 0.5}}, got {settings.params!r}."
            )
        return replace(
            settings,
            params=cls.resolve_params(settings),
            top_k=settings.top_k and int(settings.top_k),
            min_shared=int(settings.min_shared),
            normalize=bool(settings.normalize),
            setting_names=names,
            method_defaults=cls.defaults,
        )

    @classmethod
    def resolve_params(cls, settings: Settings) -> dict[str, float]:
        """Validate `settings.params` and fill in defaults, so that a saved model keeps today's values."""
        return dict(settings.params)

    @classmethod
    def get_param_names(cls, measure: Measure | None, params: Mapping[str, float]) -> Collection[str]:
        """Return the parameter names that the method reads with `measure`. `params` may hold others."""
        return ()

    @classmethod
    def get_param_grid(cls, settings: Settings) -> ParamGrid:
        """Return the parameter values that `tune` tries, starting from `settings`."""
        return cls.param_grid

    @classmethod
    def get_tuning_start(cls, g: Bipartite, settings: Settings) -> Settings:
        """Return the settings of the first trial of `tune`, given those that the caller fixed."""
        return settings

    def export_state(self) -> tuple[dict[str, Any], dict[str, Csr]]:
        """Return the JSON-serializable settings and the fitted matrices that the model file stores."""
        if callable(self.settings.measure):
            raise InputError(
                f"A model file cannot hold a Python function, got measure={self.settings.label}. "
                "Use a formula, or method='item'."
            )
        return self.settings.to_keywords(), {}

    @classmethod
    def restore(
        cls, g: Bipartite, keywords: Mapping[str, Any], counts_all_pairs: bool, read_matrix: MatrixReader
    ) -> Self:
        """Rebuild a model from what `export_state` returned; `keywords` excludes "method"."""
        return cls(g, replace(cls.build_settings(keywords), counts_all_pairs=counts_all_pairs))


def check_param_ranges(
    method: str,
    params: Mapping[str, float],
    ranges: Mapping[str, tuple[float, float]],
    integer_names: Collection[str],
) -> None:
    """Raise InputError unless each of `params` is a key of `ranges` and is within its closed range."""
    for name, value in params.items():
        check_choice(f"{method} parameter", name, ranges)
        check_number(name, value, required=True)
        low, high = ranges[name]
        if not low <= value <= high or (name in integer_names and value % 1):
            kind = "an integer" if name in integer_names else "a number"
            raise InputError(f"{name} must be {kind} from {low} to {high}, got {value:g}.")
