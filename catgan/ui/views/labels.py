"""The one name that the page gives each model."""

from catgan.models.catalogue import method_of

_METHODS = {
    "catgan": "CatGAN",
    "fluent": "Fluent (ours)",
    "mle": "MLE (control)",
    "mle-lm": "MLE (control, pretrained)",
    "sentigan": "SentiGAN",
    "csgan": "CSGAN (reconstruction)",
    "seqgan": "SeqGAN",
    "rankgan": "RankGAN",
    "leakgan": "LeakGAN",
    "relgan": "RelGAN",
    "edit": "Edit (ours)",
    "cross-aligned": "Cross-aligned",
    "aligned": "Aligned",
    "controlled": "Controlled",
    "vae": "VAE",
    "autoencoder": "Autoencoder (control)",
}


def model_label(name: str) -> str:
    return _METHODS.get(method_of(name), method_of(name))
