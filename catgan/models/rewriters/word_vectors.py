"""Word vectors from counting neighbours, to start an embedding from."""

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.batches import Encoded
from catgan.data.vocabulary import END, PAD, START, UNKNOWN

_OFFSETS = (-2, -1, 1, 2)
_CONTEXTS = 500
_LEAST_SHARED = 0.05
"""If the words that two categories share are under this share of the text, pairs are guessed."""
_ROUNDS = 6


def word_vectors(text: Encoded, vocabulary: int, size: int) -> Tensor:
    """(vocabulary, size), with a mean square of 1 in each row that has any neighbours.

    A word is described by its positive mutual information with the common words around it, in
    each place. Only words that every category uses count as neighbours, so the vectors tell
    little of the category. Where two categories have next to none, guessed pairs stand in.
    """
    text = text.to(torch.device("cpu"))
    table = _neighbour_profiles(text, _counterparts(text, vocabulary))
    table = table - table.mean(0)
    axes = torch.linalg.eigh(table.T @ table).eigenvectors[:, -size:]
    # A random rotation spreads the few strong directions over every dimension.
    rotation = torch.linalg.qr(torch.randn(size, size)).Q[: axes.shape[1]]
    return F.normalize(table @ axes @ rotation) * size**0.5


def _neighbour_profiles(text: Encoded, counterparts: Tensor) -> Tensor:
    """A unit row for each word. As a neighbour, a word counts as its entry in `counterparts`."""
    ids, vocabulary = F.pad(text.ids, (1, 0), value=START), len(counterparts)
    least = Encoded(counterparts[text.ids], text.categories).uses(vocabulary).amin(0)
    least[[PAD, START, UNKNOWN]] = torch.tensor([0, len(ids), 0])
    common = least.argsort(descending=True, stable=True)[:_CONTEXTS]
    common = common[least[common] > 0]
    column = torch.full((vocabulary,), len(common)).index_put_((common,), torch.arange(len(common)))
    column, tables = column[counterparts], []
    for offset in _OFFSETS:
        early, late = ids[:, : -abs(offset)], ids[:, abs(offset) :]
        words, around = (early, late) if offset > 0 else (late, early)
        places = (words * (len(common) + 1) + column[around])[words >= END]
        counts = places.bincount(minlength=vocabulary * (len(common) + 1)).view(vocabulary, -1)
        expected = counts.sum(1, keepdim=True) * counts.sum(0) / counts.sum().clamp(min=1)
        information = ((counts + 0.5) / (expected + 0.5)).log().relu()
        tables.append(information[:, :-1] / abs(offset))
    return F.normalize(torch.cat(tables, 1))


def _counterparts(text: Encoded, vocabulary: int) -> Tensor:
    """Map each word to itself or, if two categories share few words, to its guess in the first.

    Words start paired by their ranks in frequency. Each round describes every word through the
    pairs so far, and pairs those that are each other's nearest.
    """
    uses, counterparts = text.uses(vocabulary), torch.arange(vocabulary)
    uses[:, [PAD, START, END, UNKNOWN]] = 0
    shared = uses.amin(0) > 0
    if len(uses) != 2 or uses[:, shared].sum() >= _LEAST_SHARED * uses.sum():
        return counterparts
    first, second = (
        counts.argsort(descending=True, stable=True)[: int(counts.count_nonzero())]
        for counts in uses * ~shared
    )
    if not (pairs := min(len(first), len(second))):
        return counterparts
    counterparts[second[:pairs]] = first[:pairs]
    for _ in range(_ROUNDS):
        table = _neighbour_profiles(text, counterparts)
        likeness = table[second] @ table[first].T
        nearest = likeness.argmax(1)
        mutual = likeness.argmax(0)[nearest] == torch.arange(len(second))
        counterparts[second] = torch.where(mutual, first[nearest], second)
    return counterparts
