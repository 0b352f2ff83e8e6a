from contextlib import contextmanager

import pytest

import catgan
from catgan.training.run import train
from tests import tiny_base


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    return tiny_base.write(tmp_path_factory.mktemp("bases") / "tiny")


@pytest.fixture(scope="session")
def changes(base):
    return tiny_base.SETTINGS | {"base": str(base)}


@pytest.fixture(scope="session")
def adapter(corpus, changes, tmp_path_factory):
    """Tests must not change its folder."""
    folder = tmp_path_factory.mktemp("adapter")
    return train(corpus, folder, "mle", "pretrained", changes=changes, progress=False, device="cpu")


@pytest.fixture(scope="session")
def model(adapter):
    return catgan.load(adapter.folder, "cpu")


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    return tiny_base.write_reader(tmp_path_factory.mktemp("bases") / "reader")


@contextmanager
def interrupted(kind, at):
    """Training within it is interrupted as a phase of this kind begins its step `at`."""
    step = kind.step

    def stepping(phase, number, progress):
        if number == at:
            raise KeyboardInterrupt
        return step(phase, number, progress)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kind, "step", stepping)
        with pytest.raises(KeyboardInterrupt):
            yield
