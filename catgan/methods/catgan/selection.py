"""The two stages of selection: among temperatures, and then among objectives."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Child:
    """One mutation of one parent, and its fitness."""

    parent: int
    objective: str
    direction: int
    """-1, 0 or 1: the temperature f(n - 1), f(n) or f(n + 1) of Eq. 9."""
    tau: float
    f_temp: float
    nll_div: float
    f_obj: float


def select(children: Sequence[Child], parents: int) -> tuple[list[int], list[int]]:
    """The indices that survive each stage; the second stage's are in order of fitness.

    Among one parent's children of one objective the largest F_temp survives, and a tie goes to
    the scheduled temperature. Among those, the `parents` largest F_obj survive.
    """
    families: dict[tuple[int, str], list[int]] = {}
    for index, child in enumerate(children):
        families.setdefault((child.parent, child.objective), []).append(index)
    first = [
        max(family, key=lambda i: (children[i].f_temp, children[i].direction == 0))
        for family in families.values()
    ]
    return first, sorted(first, key=lambda i: -children[i].f_obj)[:parents]
