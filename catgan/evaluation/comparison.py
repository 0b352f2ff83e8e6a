"""What `catgan compare` finds: each system's figures, and each model's gap to each control."""

from dataclasses import dataclass, field
from typing import Any

from catgan.metrics.intervals import Estimates

VERSION = 1
SAMPLES, REWRITES = "catgan-duel", "catgan-transfer-comparison"
"""The two kinds of comparison, as the names of their formats."""

Levels = dict[float | None, Estimates]
"""Figures at each level of distinct-4. Rewrites have the single level None."""


@dataclass(frozen=True)
class Comparison:
    format: str
    conditions: dict[str, Any]
    description: str
    """The conditions, in words."""
    systems: dict[str, Levels]
    gaps: dict[tuple[str, str], Levels]
    """By model and control: the model's figures minus the control's."""
    provenance: dict[str, dict[str, Any]] = field(default_factory=dict)
    """How each system was trained and sampled."""
    best: dict[str, str] = field(default_factory=dict)
    """For rewrites: the system that is clearly ahead of all the others, by figure."""

    def as_json(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "version": VERSION,
            "conditions": self.conditions,
            "models": {
                name: self.provenance.get(name, {}) | _levels_as_json(levels)
                for name, levels in self.systems.items()
            },
            "gaps": [
                {"model": model, "control": control, **_levels_as_json(levels)}
                for (model, control), levels in self.gaps.items()
            ],
        }


def _levels_as_json(levels: Levels) -> dict[str, Any]:
    if None in levels:
        return {"figures": _rounded(levels[None])}
    return {"levels": {str(level): _rounded(figures) for level, figures in levels.items()}}


def _rounded(figures: Estimates) -> dict[str, dict[str, float]]:
    return {
        key: {name: round(value, 4) for name, value in figure._asdict().items()}
        for key, figure in figures.items()
    }
