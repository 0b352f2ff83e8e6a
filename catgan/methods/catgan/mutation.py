"""What makes children differ: their temperature (Eq. 9) and their objective (Eq. 10)."""

from catgan.methods.catgan.losses import OBJECTIVES
from catgan.methods.catgan.settings import HierarchySettings

Mutation = tuple[str, int, float]
"""Objective, direction and τ."""


def schedule(progress: float, start: float, target: float) -> float:
    """f(n) = τ_tar^(n/N) when `start` is 1, as in the paper. `progress` is n/N."""
    return float(start * (target / start) ** progress)


def mutations(s: HierarchySettings, progress: float) -> list[Mutation]:
    """Each objective of Eq. 10 at each of Eq. 9's temperatures, f(n - 1), f(n) and f(n + 1)."""
    stride = s.tau_stride / s.iterations
    return [
        (name, direction, schedule(progress + direction * stride, s.tau_start, s.tau_target))
        for name in (OBJECTIVES if s.objective_mutation else ["CatRa"])
        for direction in ((-1, 0, 1) if s.temperature_mutation else (0,))
    ]
