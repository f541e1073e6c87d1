"""The whitelist. Importing this package declares every operator."""

from lessonlens.dsl.declarations import OPERATORS
from lessonlens.dsl.operators import (
    figures,
    filters,
    groups,
    names,
    patterns,
    sequence,
    sources,
    summaries,
    trends,
    windows,
)

__all__ = [
    "OPERATORS",
    "figures",
    "filters",
    "groups",
    "names",
    "patterns",
    "sequence",
    "sources",
    "summaries",
    "trends",
    "windows",
]
