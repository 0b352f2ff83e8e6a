"""Word vectors from counting neighbours, to start an embedding from."""

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.batches import Encoded
from catgan.data.vocabulary import END, PAD, START, UNKNOWN

_OFFSETS = (-2, -1, 1, 2)
_CONTEXTS = 500


def word_vectors(text: Encoded, vocabulary: int, size: int) -> Tensor:
    """(vocabulary, size), with a mean square of 1 in each row that has any neighbours.

    A word is described by its positive mutual information with the common words around it, in
    each place. Only words that every category uses count as neighbours, so the vectors tell
    little of the category.
    """
    ids, least = F.pad(text.ids.cpu(), (1, 0), value=START), text.uses(vocabulary).amin(0).cpu()
    least[[PAD, START, UNKNOWN]] = torch.tensor([0, len(ids), 0])
    common = least.argsort(descending=True, stable=True)[:_CONTEXTS]
    common = common[least[common] > 0]
    column = torch.full((vocabulary,), len(common)).index_put_((common,), torch.arange(len(common)))
    tables = []
    for offset in _OFFSETS:
        early, late = ids[:, : -abs(offset)], ids[:, abs(offset) :]
        words, around = (early, late) if offset > 0 else (late, early)
        places = (words * (len(common) + 1) + column[around])[words >= END]
        counts = places.bincount(minlength=vocabulary * (len(common) + 1)).view(vocabulary, -1)
        expected = counts.sum(1, keepdim=True) * counts.sum(0) / counts.sum().clamp(min=1)
        information = ((counts + 0.5) / (expected + 0.5)).log().relu()
        tables.append(information[:, :-1] / abs(offset))
    table = F.normalize(torch.cat(tables, 1))
    table = table - table.mean(0)
    axes = torch.linalg.eigh(table.T @ table).eigenvectors[:, -size:]
    # A random rotation spreads the few strong directions over every dimension.
    rotation = torch.linalg.qr(torch.randn(size, size)).Q[: axes.shape[1]]
    return F.normalize(table @ axes @ rotation) * size**0.5
