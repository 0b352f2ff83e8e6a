"""The one name that the page gives each model."""

from catgan.methods import registry
from catgan.storage.finding import method_of

_OTHER_MODELS = {"catgan-cnn": "CatGAN (CNN discriminator)"}
"""Shipped models that are not named after their method."""


def model_label(name: str) -> str:
    """`CORPUS/METHOD:RULE` is that model under a truncation rule."""
    method, _, rule = method_of(name).partition(":")
    entry = registry.entries().get(method)
    label = entry.label if entry else _OTHER_MODELS.get(method, method)
    return f"{label}, {rule}" if rule else label
