"""The training methods: one file and one line in this table for each."""

from catgan.methods import (
    aligned,
    autoencoder,
    catgan,
    controlled,
    cross_aligned,
    csgan,
    edit,
    leakgan,
    lstm_mle,
    mle,
    parallel,
    rankgan,
    relgan,
    sentigan,
    seqgan,
    vae,
)
from catgan.methods.base import Method

METHODS: dict[str, Method] = {
    "mle": mle.METHOD,
    "catgan": catgan.METHOD,
    "sentigan": sentigan.METHOD,
    "csgan": csgan.METHOD,
    "seqgan": seqgan.METHOD,
    "rankgan": rankgan.METHOD,
    "leakgan": leakgan.METHOD,
    "relgan": relgan.METHOD,
    "lstm-mle": lstm_mle.METHOD,
    "sentigan-mle": sentigan.PRETRAINING,
    "leakgan-mle": leakgan.PRETRAINING,
    "autoencoder": autoencoder.METHOD,
    "aligned": aligned.METHOD,
    "cross-aligned": cross_aligned.METHOD,
    "vae": vae.METHOD,
    "controlled": controlled.METHOD,
    "parallel": parallel.METHOD,
    "edit": edit.METHOD,
}
