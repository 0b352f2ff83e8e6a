"""Truncated sampling: unlikely words get no chance at all."""

from dataclasses import asdict, dataclass

from torch import Tensor

from catgan.errors import number

LABELS = {"top_p": "top-p", "min_p": "min-p", "epsilon": "epsilon"}


@dataclass(frozen=True)
class Truncation:
    """The rules act after the temperature, in this order. The likeliest word always stays."""

    top_p: float = 1.0
    """Keep the fewest words whose chances add up to this (Holtzman et al. 2020)."""
    min_p: float = 0.0
    """Keep words with at least this share of the likeliest one's chance (Nguyen et al. 2025)."""
    epsilon: float = 0.0
    """Keep the words with at least this chance (Hewitt et al. 2022)."""

    def __post_init__(self) -> None:
        for rule, value in asdict(self).items():
            object.__setattr__(self, rule, number(LABELS[rule].capitalize(), value, 0, 1))

    @property
    def rules(self) -> dict[str, float]:
        """The rules that are in use, with their values."""
        return {rule: value for rule, value in vars(self).items() if value != getattr(NONE, rule)}

    def __str__(self) -> str:
        return ", ".join(f"{LABELS[rule]} {value:g}" for rule, value in self.rules.items())

    def apply(self, probabilities: Tensor) -> Tensor:
        """Zero the chances that the rules cut, and rescale the others along the last axis."""
        for rule, value in self.rules.items():
            best = probabilities.amax(-1, keepdim=True)
            if rule == "top_p":
                floor = _least_in_nucleus(probabilities, value)
            else:
                floor = best * value if rule == "min_p" else best.clamp(max=value)
            probabilities = probabilities.masked_fill(probabilities < floor, 0)
            probabilities /= probabilities.sum(-1, keepdim=True)
        return probabilities


NONE = Truncation()


def _least_in_nucleus(probabilities: Tensor, mass: float, size: int = 128) -> Tensor:
    """Each row's smallest chance that top-p keeps.

    Most rows need only their `size` likeliest words, which saves sorting the rest.
    """
    top = probabilities.topk(min(size, probabilities.shape[-1])).values
    short = top.cumsum(-1) < mass
    least = top.gather(-1, short[..., :-1].sum(-1, keepdim=True))
    if size < probabilities.shape[-1] and (rest := short[..., -1]).any():
        least[rest] = _least_in_nucleus(probabilities[rest], mass, 8 * size)
    return least
