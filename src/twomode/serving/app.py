"""The FastAPI application: routes, error responses and middleware."""

import asyncio
import json
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from twomode.errors import TwomodeError, UnknownIdError
from twomode.serving import schemas
from twomode.serving.access import PUBLIC_PATHS, BearerTokenMiddleware
from twomode.serving.metrics import Metrics, MetricsMiddleware
from twomode.serving.query_strings import QueryRoute, describe_query, parse_query
from twomode.serving.store import ModelStore, describe_exception, logger
from twomode.version import __version__

_ROUTES = PUBLIC_PATHS | {"/recommendations", "/similar-items", "/metrics"}
_MAX_REPORTED_ERRORS = 8  # enough for every alternative of the widest union
_LIST_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"model": schemas.ItemList},
    404: {"model": schemas.Problem, "description": "The user or item is unknown."},
    422: {"model": schemas.Problem, "description": "A parameter is invalid."},
}


def create_app(
    store: ModelStore, metrics: Metrics, executor: Executor, token: bytes | None, hosts: Sequence[str]
) -> FastAPI:
    """Return the application. It requires `token`, or if that is None, a Host header among `hosts`."""
    app = FastAPI(
        title="twomode",
        version=__version__,
        docs_url=None,  # both pages would load their scripts from a CDN
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # spans would record ids
        exception_handlers={RequestValidationError: _report_validation_error},
    )
    security = None if token is None else [Depends(HTTPBearer(auto_error=False))]  # for the OpenAPI schema
    _add_list_routes(app.router, store, executor, {"responses": _LIST_RESPONSES, "dependencies": security})

    @app.get("/health")
    async def get_health() -> dict[str, str]:
        """Report that the process is alive."""
        return {"status": "ok"}

    @app.get("/ready")
    async def get_readiness() -> dict[str, str]:
        """Report that a compiled model is served. It is `stale` if the latest reload failed."""
        return {"status": "ready", "model": "current" if store.is_current else "stale"}

    @app.get("/metrics", dependencies=security, response_class=Response)
    async def get_metrics() -> Response:
        """Return the metrics in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def redirect_to_schema() -> Response:
        return RedirectResponse("openapi.json")

    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=schemas.MAX_BODY_BYTES)
    if token is None:
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)
    else:
        app.add_middleware(BearerTokenMiddleware, token=token)
    app.add_middleware(MetricsMiddleware, metrics=metrics, routes=_ROUTES)
    return app


def _add_list_routes(
    router: APIRouter, store: ModelStore, executor: Executor, options: dict[str, Any]
) -> None:
    async def answer_request(request: schemas.ListRequest) -> Response:
        # Scoring on the event loop would let one slow request stall the health checks.
        loop = asyncio.get_running_loop()
        try:
            content = await loop.run_in_executor(executor, store.model.answer_request, request)
        except TwomodeError as error:
            return _build_error_response(404 if isinstance(error, UnknownIdError) else 422, str(error))
        except Exception as error:
            logger.error("A request failed with %s", describe_exception(error))
            return _build_error_response(500, "The request failed. See the server's log.")
        return Response(to_json(content), media_type="application/json")

    async def get_recommendations(request: Request) -> Response:
        """Return the top items for a user or a basket."""
        return await answer_request(parse_query(schemas.RecommendationQuery, request))

    @router.post("/recommendations", **options)
    async def post_recommendations(body: schemas.RecommendationBody) -> Response:
        """Return the top items for a user or a basket, which may have weights."""
        return await answer_request(body)

    async def get_similar_items(request: Request) -> Response:
        """Return the items that are most similar to one item."""
        return await answer_request(parse_query(schemas.SimilarityQuery, request))

    @router.post("/similar-items", **options)
    async def post_similar_items(body: schemas.SimilarityBody) -> Response:
        """Return the items that are most similar to one item."""
        return await answer_request(body)

    for path, endpoint, model in (
        ("/recommendations", get_recommendations, schemas.RecommendationQuery),
        ("/similar-items", get_similar_items, schemas.SimilarityQuery),
    ):
        router.add_api_route(
            path, endpoint, route_class_override=QueryRoute, openapi_extra=describe_query(model), **options
        )


async def _report_validation_error(_request: Request, error: RequestValidationError) -> Response:
    """Name the first invalid parameters. FastAPI's handler would echo the input, which may not be JSON."""
    messages: dict[str, list[str]] = {}  # a union has one for each of its types
    for cause in error.errors()[:_MAX_REPORTED_ERRORS]:
        name = next((part for part in cause["loc"][1:2] if isinstance(part, str)), "body")
        messages.setdefault(name, []).append(cause["msg"])
    details = (f"{name}: {', or '.join(texts)}." for name, texts in messages.items())
    return _build_error_response(422, " ".join(details).replace(", or Input should be ", ", or "))


def _build_error_response(status: int, detail: str) -> Response:
    # `json.dumps` escapes the lone surrogates that a request may contain.
    return Response(json.dumps({"detail": detail}), status, media_type="application/json")
