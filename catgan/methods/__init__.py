"""The training methods: one file and one line in this table for each."""

from catgan.methods import catgan, mle
from catgan.methods.base import Method

METHODS: dict[str, Method] = {
    "mle": mle.METHOD,
    "catgan": catgan.METHOD,
}
