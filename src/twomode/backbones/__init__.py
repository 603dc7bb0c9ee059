"""Keep only the edges of a projection that a null model cannot explain."""

from twomode.backbones.extract import backbone
from twomode.backbones.result import Backbone

__all__ = ["Backbone", "backbone"]
