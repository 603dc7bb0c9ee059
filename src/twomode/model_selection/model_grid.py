"""The models to compare: each chosen method with each chosen measure."""

from collections.abc import Mapping, Sequence
from typing import Any

from twomode.errors import InputError
from twomode.recommender import get_model_class, make_settings, select_params

_DEFAULT_MEASURES = ("default", "cosine", "jaccard")


def build_model_grid(
    methods: Sequence[str] = (),
    measures: Sequence[str] = (),
    params: Mapping[str, float] | None = None,
    **settings_keywords: Any,
) -> list[dict[str, Any]]:
    """Return the keywords of each model to compare: methods times measures.

    Each model gets the parameters and settings that it accepts. One that no model accepts is an error.
    """
    models = []
    for method in dict.fromkeys(methods or ["item"]):
        method_keywords = {
            name: value
            for name, value in settings_keywords.items()
            if name in get_model_class(method).setting_names
        }
        method_measures = measures or (["default"] if methods else _DEFAULT_MEASURES)
        for measure in (
            dict.fromkeys(method_measures) if "measure" in get_model_class(method).setting_names else [None]
        ):
            models.append(
                {
                    "method": method,
                    "measure": measure,
                    "params": select_params(method, measure, params),
                    **method_keywords,
                }
            )
            make_settings(**models[-1])
    accepted_names = {
        name
        for model in models
        for name in (*get_model_class(model["method"]).setting_names, *model["params"])
    }
    for name in {*settings_keywords, *(params or ()), *(["measure"] if measures else ())} - accepted_names:
        raise InputError(f"None of the chosen methods and measures has a {name!r}. Leave it out.")
    return models
