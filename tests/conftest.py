import os

os.environ |= {"HF_HUB_OFFLINE": "1", "GRADIO_ANALYTICS_ENABLED": "False"}

import pytest
import torch
from hypothesis import settings

from catgan.training.run import train
from tests import toy

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def corpus():
    return toy.corpus()


@pytest.fixture(scope="session")
def data(corpus, tmp_path_factory):
    return toy.write(corpus, tmp_path_factory.mktemp("data") / "toy")


@pytest.fixture(scope="session")
def trained(corpus, tmp_path_factory):
    """Trains each method on the toy corpus at most once. Tests must not change the folders."""
    changes = {
        "mle": toy.GENERATOR,
        "catgan": toy.ADVERSARIAL,
        "autoencoder": toy.AUTOENCODER,  # on blind labels, so that it must put the style in z
        "aligned": toy.ALIGNMENT,
        "cross-aligned": toy.ALIGNMENT,
        "edit": toy.EDIT,
    }
    done = {}

    def get(method):
        if method not in done:
            folder = tmp_path_factory.mktemp(method)
            options = {"changes": changes[method], "progress": False, "device": "cpu"}
            text = toy.blind(corpus) if method == "autoencoder" else corpus
            done[method] = train(text, folder, method, **options)
        return done[method]

    return get
