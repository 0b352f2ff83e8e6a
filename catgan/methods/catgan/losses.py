"""CatGAN's category-wise relativistic objectives (Eq. 1-3 and 11).

Every argument is the discriminator's logits, shaped (categories, sentences, representations).
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F


def relative(ours: Tensor, theirs: Tensor) -> Tensor:
    """The logit of Eq. 3's D̄: how much more real each sentence looks than the other side's mean."""
    return ours - theirs.mean(-1, keepdim=True)


def ra(real: Tensor, fake: Tensor) -> Tensor:
    """Eq. 2 over the last axis, using log(1 - σ(x)) = log σ(-x)."""
    return -(
        F.logsigmoid(relative(real, fake)).mean(-1) + F.logsigmoid(-relative(fake, real)).mean(-1)
    )


def discriminator_loss(real: Tensor, fake: Tensor) -> Tensor:
    """Eq. 1: a term for each category, and one for all of them pooled."""
    real, fake = real.mean(2), fake.mean(2)
    return ra(real, fake).sum() + ra(real.flatten(), fake.flatten())


def cat_ra(real: Tensor, fake: Tensor) -> Tensor:
    """Departure: Eq. 1 with the roles swapped. The paper writes its negative, which saturates."""
    return discriminator_loss(fake, real)


def cat_rs(real: Tensor, fake: Tensor, order: Tensor | None = None) -> Tensor:
    """Eq. 11, pairing sentences one to one. The pooled real batch is shuffled by `order`."""
    pooled_real, pooled_fake = real.flatten(0, 1), fake.flatten(0, 1)
    if order is None:
        order = torch.randperm(len(pooled_real), device=real.device)
    per_category = -F.logsigmoid(fake - real).mean((1, 2))
    return per_category.sum() - F.logsigmoid(pooled_fake - pooled_real[order]).mean()


OBJECTIVES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {"CatRa": cat_ra, "CatRS": cat_rs}


def real_baselines(objective: str, real: Tensor, categories: Tensor) -> tuple[Tensor, Tensor]:
    """The real logit that each fake is set against, in its category's term and in the pooled one.

    `real` is (categories, samples).
    A fake's own part of either objective is -log σ(fake - baseline).
    """
    if objective == "CatRa":
        return real.mean(1)[categories], real.mean().expand(len(categories))
    pairs = torch.randint(real.numel(), (2, len(categories)), device=real.device)
    return real[categories, pairs[0] % real.shape[1]], real.flatten()[pairs[1]]
