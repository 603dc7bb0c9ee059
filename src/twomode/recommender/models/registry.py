"""The recommendation methods by name."""

from collections.abc import Mapping

from twomode.recommender.models.base import Model
from twomode.recommender.models.hybrid.model import Hybrid
from twomode.recommender.models.item_knn import ItemKNN
from twomode.recommender.models.multihop import Multihop
from twomode.recommender.models.popularity import Popularity
from twomode.recommender.models.user_knn import UserKNN
from twomode.recommender.settings import Measure, Settings
from twomode.runtime import check_choice

MODELS: dict[str, type[Model]] = {
    model.defaults.method: model for model in (ItemKNN, UserKNN, Multihop, Popularity, Hybrid)
}
DEFAULTS = {method: model.defaults for method, model in MODELS.items()}


def get_model_class(method: str) -> type[Model]:
    """Return the class that implements `method`, or raise InputError."""
    check_choice("method", method, MODELS)
    return MODELS[method]


def make_settings(method: str = "item", **keywords: object) -> Settings:
    """Validate the keywords of `Recommender`, and fill in the method's defaults."""
    return get_model_class(method).build_settings(keywords)


def select_params(
    method: str, measure: Measure | None, params: Mapping[str, float] | None
) -> dict[str, float]:
    """Return the entries of `params`, given for several models, that this method and measure read."""
    params = params or {}
    names = get_model_class(method).get_param_names(measure, params)
    return {name: value for name, value in params.items() if name in names}
