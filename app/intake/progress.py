"""How far an import is."""

from collections.abc import Callable
from typing import Literal

Stage = Literal["reading", "importing"]
Progress = Callable[[Stage, float], object]
"""Hears the stage, and the fraction of it that is done. Nothing is written before the stage "importing"."""


def unheard(stage: Stage, fraction: float) -> None:
    """For a caller that shows no progress."""
