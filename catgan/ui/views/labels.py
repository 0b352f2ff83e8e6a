"""The one name that the page gives each model."""

from catgan.models.catalogue import method_of

_METHODS = {
    "catgan": "CatGAN",
    "catgan-compact": "CatGAN (CNN)",
    "mle": "MLE (control)",
    "sentigan": "SentiGAN",
    "csgan": "CSGAN (reconstruction)",
    "seqgan": "SeqGAN",
    "rankgan": "RankGAN",
    "leakgan": "LeakGAN",
    "relgan": "RelGAN",
    "edit": "Edit",
    "cross-aligned": "Cross-aligned",
    "aligned": "Aligned",
    "controlled": "Controlled",
    "vae": "VAE",
    "autoencoder": "Autoencoder (control)",
}


def model_label(name: str) -> str:
    return _METHODS.get(method_of(name), method_of(name))
