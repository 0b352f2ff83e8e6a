"""The one name that the page gives each model."""

from catgan.models.catalogue import method_of

_METHODS = {
    "catgan": "CatGAN",
    "catgan-cnn": "CatGAN (CNN discriminator)",
    "fluent": "Fluent (ours)",
    "mle": "MLE (control)",
    "mle-lm": "MLE (control, pretrained)",
    "catgan-lm": "CatGAN (pretrained)",
    "sentigan": "SentiGAN",
    "csgan": "CSGAN (reconstruction)",
    "seqgan": "SeqGAN",
    "rankgan": "RankGAN",
    "leakgan": "LeakGAN",
    "relgan": "RelGAN",
    "rewrite": "Rewrite (ours, pretrained)",
    "edit": "Edit (ours)",
    "cross-aligned": "Cross-aligned",
    "aligned": "Aligned",
    "controlled": "Controlled",
    "vae": "VAE",
    "autoencoder": "Autoencoder (control)",
}
RIVALS = ("sentigan", "csgan", "seqgan", "rankgan", "leakgan", "relgan")


def model_label(name: str) -> str:
    """`METHOD:RULE` is that model under a truncation rule."""
    method, _, rule = method_of(name).partition(":")
    return _METHODS.get(method, method) + f", {rule}" * bool(rule)
