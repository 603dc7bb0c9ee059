"""Projections and recommendations on Spark, through the same engine. PySpark loads on the first call."""

from twomode.spark.projection import project
from twomode.spark.recommendation import recommend
lazy from twomode.spark.files import project_files

__all__ = ["project", "project_files", "recommend"]
