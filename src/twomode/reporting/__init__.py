"""A report on a graph: one web page that needs no server and no network."""

from twomode.reporting.api import SUFFIXES, report

__all__ = ["SUFFIXES", "report"]
