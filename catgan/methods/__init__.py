"""The training methods: one file and one line in this table for each."""

from catgan.methods import aligned, autoencoder, catgan, cross_aligned, edit, mle
from catgan.methods.base import Method

METHODS: dict[str, Method] = {
    "mle": mle.METHOD,
    "catgan": catgan.METHOD,
    "autoencoder": autoencoder.METHOD,
    "aligned": aligned.METHOD,
    "cross-aligned": cross_aligned.METHOD,
    "edit": edit.METHOD,
}
