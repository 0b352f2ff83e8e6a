"""CatGAN's Eq. 7 and 8: Gumbel noise picks a word, and a softmax blurs that choice."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.seeds import derive


def gumbel(uniform: Tensor) -> Tensor:
    """g = -log(-log U), overwriting U."""
    return uniform.clamp_(min=1e-20).log_().neg_().log_().neg_()


def hard_token(perturbed: Tensor) -> Tensor:
    """Eq. 7, given o + g."""
    return perturbed.max(-1).indices


def relax(perturbed: Tensor, tau: float) -> Tensor:
    """Eq. 8, given o + g. A larger τ is sharper; the likeliest word is Eq. 7's whatever τ is."""
    return (tau * perturbed).softmax(-1)


def noise_shape(count: int, max_length: int, vocabulary: int) -> tuple[int, int, int, int]:
    """The shape of the Gumbel noise that `gumbel_max` needs for `count` whole sentences."""
    return count, max_length, 2, math.isqrt(vocabulary - 1) + 1


def sentence_noise(keys: Sequence[object], max_length: int, vocabulary: int) -> Tensor:
    """Gumbel noise for one sentence a key. A sentence's noise depends on its key alone."""
    uniform = np.empty(noise_shape(len(keys), max_length, vocabulary), np.float32)
    for row, key in zip(uniform, keys, strict=True):
        np.random.default_rng(derive(key)).random(out=row, dtype=np.float32)
    return gumbel(torch.from_numpy(uniform))


def gumbel_max(probabilities: Tensor, noise: Tensor, rows: Tensor) -> Tensor:
    """Eq. 7 in two rounds: a block of the vocabulary by its total probability, then a word in it.

    The distribution is that of one round over all words, for 2√V random numbers instead of V.
    Unlike inverse-CDF sampling, a small change of temperature rarely changes the word.
    `rows` says which row of `probabilities` each row of `noise` draws from.
    """
    side = noise.shape[-1]
    if missing := side * side - probabilities.shape[1]:
        probabilities = F.pad(probabilities, (0, missing))
    blocks = probabilities.view(-1, side, side)
    block = hard_token(blocks.sum(2).log()[rows] + noise[:, 0])
    return block * side + hard_token(blocks[rows, block].log() + noise[:, 1])
