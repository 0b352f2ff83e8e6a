"""The table of training methods."""

from typing import Any

from catgan.methods import mle, mle_lm
from catgan.methods.base import Method, Plan, Task
from catgan.methods.catgan import method, reading
from catgan.methods.rivals import (
    csgan,
    fluent,
    leakgan,
    lstm_mle,
    rankgan,
    relgan,
    sentigan,
    seqgan,
)
from catgan.methods.transfer import (
    aligned,
    autoencoder,
    controlled,
    cross_aligned,
    edit,
    parallel,
    rewrite,
    vae,
)


def _catgan_or_fluent(task: Task, settings: Any) -> Plan:
    """`catgan`'s preset `fluent` is another spelling of the method `fluent`."""
    return (fluent if isinstance(settings, fluent.FluentSettings) else method).plan(task, settings)


CATGAN = Method({**method.METHOD.presets, "fluent": fluent.FluentSettings()}, _catgan_or_fluent)
METHODS: dict[str, Method] = {
    "mle": mle.METHOD.including(mle_lm.METHOD),
    "catgan": CATGAN.including(reading.SMALL).including(reading.ADAPTER),
    "fluent": fluent.METHOD,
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
    "rewrite": rewrite.METHOD,
}
