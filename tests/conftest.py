import os
import tempfile
from pathlib import Path

_SCRATCH = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # Windows keeps open files.
for _name in ("HF_TOKEN", "SPACE_ID", "CATGAN_MIRROR", "CATGAN_SPACE_TOKEN"):
    os.environ.pop(_name, None)
os.environ |= {
    "CATGAN_HOME": f"{_SCRATCH.name}/home",
    "CATGAN_BASES": f"{_SCRATCH.name}/bases",
    "CATGAN_SOURCES": f"{_SCRATCH.name}/sources",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_TOKEN_PATH": f"{_SCRATCH.name}/token",
    "GRADIO_ANALYTICS_ENABLED": "False",
}

import httpx2
import pytest
import torch
from hypothesis import settings

from catgan.cli import main
from catgan.data.puzzles import Puzzle
from catgan.errors import CatGANError
from catgan.training.run import train
from tests import toy
from tests.stand_in_hub import StandInHub

if os.name == "nt":  # The benchmark needs the `resource` module.
    collect_ignore = ["benchmark", "study/test_crash.py"]

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)
# An empty folder hides a cached base from every test that does not ask for it.
for _name in ("SmolLM2-360M", "all-MiniLM-L6-v2"):
    Path(os.environ["CATGAN_BASES"], _name).mkdir(parents=True)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CATGAN_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command, and returns its output, or its errors if it is expected to fail."""
    monkeypatch.setattr("catgan.device.tune_process", lambda threads: None)

    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return printed.err if code else printed.out

    return run


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The real client, in this process and its children, talks to a stand-in on loopback."""
    with StandInHub() as hub:
        cache, send = str(tmp_path / "hub-cache"), httpx2.HTTPTransport.handle_request

        def on_loopback(transport, request):
            assert request.url.host == "127.0.0.1"
            return send(transport, request)

        monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", on_loopback)
        constants = {
            "ENDPOINT": hub.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_OFFLINE": False,
            "HF_HUB_CACHE": cache,
        }
        for name, value in constants.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        variables = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HF_HOME": cache}
        for name, value in (variables | {"HF_TOKEN": hub.token}).items():
            monkeypatch.setenv(name, value)
        yield hub


@pytest.fixture
def pretrained(monkeypatch):
    """`pretrained(load)` calls `load` with the Hub in reach. If that fails, only CI fails."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")

    def fetch(load):
        try:
            return load()
        except (OSError, CatGANError) as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"No pretrained model: {error}")

    return fetch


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
        "vae": toy.AUTOENCODER,
        "controlled": toy.CONTROL,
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


@pytest.fixture(scope="session")
def solver(corpus, tmp_path_factory):
    """A model that has learned a toy cipher from pairs."""
    text, folder = (
        corpus.scrambled(Puzzle(task="cipher", rate=60)),
        tmp_path_factory.mktemp("solver"),
    )
    return train(text, folder, "parallel", changes=toy.AUTOENCODER, progress=False, device="cpu")
