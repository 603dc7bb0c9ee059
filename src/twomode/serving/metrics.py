"""Prometheus metrics. Every label value comes from the code, and none from a request."""

import time
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_DURATION_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    """The metrics of one server."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("twomode_requests", "Requests.", ["route", "status"], registry=registry)
        self.durations = Histogram(
            "twomode_request_duration_seconds",
            "The time to answer a request.",
            ["route"],
            registry=registry,
            buckets=_DURATION_BUCKETS,
        )
        self.reloads = Counter("twomode_model_reloads", "Reload attempts.", ["result"], registry=registry)
        for result in ("success", "failure"):
            self.reloads.labels(result)
        self.model_time = Gauge(
            "twomode_model_timestamp_seconds", "When the served model's file was written.", registry=registry
        )


@dataclass
class MetricsMiddleware:
    """Counts and times requests. A path outside `routes` has the label "other"."""

    app: ASGIApp
    metrics: Metrics
    routes: frozenset[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        start, status = time.perf_counter(), 500

        async def record_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, record_status)
        finally:
            route = scope["path"] if scope["path"] in self.routes else "other"
            self.metrics.requests.labels(route, status).inc()
            self.metrics.durations.labels(route).observe(time.perf_counter() - start)
