"""Community detection: groups of high modularity, or a given number of groups of comparable size."""

lazy from twomode.community.api import detect_communities
lazy from twomode.community.modularity import label_communities
lazy from twomode.community.profiles import has_readable_names
lazy from twomode.community.result import Communities

__all__ = ["Communities", "detect_communities", "has_readable_names", "label_communities"]
