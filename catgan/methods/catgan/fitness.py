"""How a child is scored (Eq. 12-14)."""

from torch import Tensor

from catgan.methods.catgan.losses import relative


def nll_div(token_nats: Tensor) -> Tensor:
    """Eq. 12, given -log p of each token that the generator wrote."""
    return token_nats.mean()


def f_temp(real: Tensor, fake: Tensor) -> Tensor:
    """Eq. 13: the mean of D̄ over generated sentences, each against its own category."""
    return relative(fake.mean(2), real.mean(2)).sigmoid().mean()


def f_obj(f_temp: float, nll_div: float, diversity_weight: float) -> float:
    """Eq. 14."""
    return f_temp + diversity_weight * nll_div
