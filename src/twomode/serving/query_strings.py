"""Validate a query string with a Pydantic model, and describe its parameters for OpenAPI.

FastAPI's query models take longer than a recommendation, and ignore all but the last of repeated values.
"""

from collections.abc import Callable, Coroutine
from functools import cache

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError


class QueryRoute(APIRoute):
    """A route whose endpoint takes only the request. It skips FastAPI's dependency injection."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[object, object, Response]]:
        return self.endpoint


def parse_query[Model: BaseModel](model: type[Model], request: Request) -> Model:
    """Return the request's parameters. Only a list field may have several values."""
    list_fields = _find_list_fields(model)
    scalars: dict[str, str] = {}
    lists: dict[str, list[str]] = {}
    for name, text in request.query_params.multi_items():
        if name in list_fields:
            lists.setdefault(name, []).append(text)
        elif scalars.setdefault(name, text) != text:
            raise RequestValidationError([{"loc": ("query", name), "msg": "Give only one value"}])
    try:
        return model.model_validate(scalars | lists)
    except ValidationError as error:
        causes = [{**cause, "loc": ("query", *cause["loc"])} for cause in error.errors()]
        raise RequestValidationError(causes) from None


def describe_query(model: type[BaseModel]) -> dict[str, object]:
    """Return the `openapi_extra` of a route that calls `parse_query`."""
    return {
        "parameters": [
            {
                "name": name,
                "in": "query",
                "required": model.model_fields[name].is_required(),
                "description": schema["description"],
                "schema": schema.get("anyOf", [schema])[0],  # a URL has no null
            }
            for name, schema in model.model_json_schema()["properties"].items()
        ]
    }


@cache
def _find_list_fields(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(
        name for name, field in model.model_fields.items() if field.annotation == list[str] | None
    )
