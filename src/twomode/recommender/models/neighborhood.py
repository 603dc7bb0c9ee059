"""What the item and user k-nearest-neighbor models share: a similarity measure, and row normalization."""

from collections.abc import Collection, Mapping

from twomode.formula import parse_formula
from twomode.recommender.models.base import ALPHA_GRID, Model, ParamGrid
from twomode.recommender.settings import Measure, Settings

_RP3BETA_GRID = {"beta": (0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8), "alpha": ALPHA_GRID}


class NeighborhoodModel(Model):
    """A model whose `params` belong to its similarity measure. `param_grid` is for the default measure."""

    setting_names = ("measure", "params", "top_k", "min_shared", "normalize", "weighting")

    @classmethod
    def resolve_params(cls, settings: Settings) -> dict[str, float]:
        measure, params = settings.measure, settings.params
        if measure is None or callable(measure):
            return dict(params)
        return dict(parse_formula(measure, cls._add_default_params(measure, params)).params)

    @classmethod
    def get_param_names(cls, measure: Measure | None, params: Mapping[str, float]) -> Collection[str]:
        measure = cls.defaults.measure if measure in (None, "default") else measure
        if not isinstance(measure, str):
            return ()
        return dict(
            parse_formula(measure, cls._add_default_params(measure, params), spare_params=True).params
        )

    @classmethod
    def get_param_grid(cls, settings: Settings) -> ParamGrid:
        if settings.measure == cls.defaults.measure:
            return cls.param_grid
        return _RP3BETA_GRID if settings.measure == "rp3beta" else {}

    @classmethod
    def _add_default_params(cls, measure: str, params: Mapping[str, float]) -> Mapping[str, float]:
        return {**cls.defaults.params, **params} if measure == cls.defaults.measure else params
