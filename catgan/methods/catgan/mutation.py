"""What makes children differ: their temperature (Eq. 9) and their objective (Eq. 10)."""

from typing import NamedTuple

from catgan.methods.catgan.losses import OBJECTIVES
from catgan.methods.catgan.settings import EvolutionSettings


class Mutation(NamedTuple):
    objective: str
    direction: int
    """-1, 0 or 1: the temperature f(n - 1), f(n) or f(n + 1) of Eq. 9."""
    tau: float


def schedule(progress: float, start: float, target: float) -> float:
    """f(n) = τ_tar^(n/N) when `start` is 1, as in the paper. `progress` is n/N."""
    return float(start * (target / start) ** progress)


def mutations_at(progress: float, settings: EvolutionSettings) -> list[Mutation]:
    """Each objective of Eq. 10 at each of Eq. 9's temperatures."""
    stride = settings.tau_stride / settings.iterations
    start, target = settings.tau_start, settings.tau_target
    return [
        Mutation(objective, direction, schedule(progress + direction * stride, start, target))
        for objective in (OBJECTIVES if settings.objective_mutation else ["CatRa"])
        for direction in ((-1, 0, 1) if settings.temperature_mutation else (0,))
    ]
