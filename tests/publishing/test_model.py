import pytest

import catgan
from catgan.errors import CatGANError
from tests.stand_in_hub import Repo


@pytest.mark.parametrize("method", ["catgan", "edit"])
def test_a_pushed_model_loads_from_the_hub(run, hub, trained, method):
    checkpoint = trained(method)
    assert run("push", checkpoint.folder, "me/toy").strip() == "hf://me/toy"
    repo = hub.repos["model", "me/toy"]
    assert repo.private
    assert not [name for name in repo.files if "state" in name or name.startswith(".")]
    assert checkpoint.manifest.command in repo.files["README.md"].decode()
    loaded = catgan.load("hf://me/toy").checkpoint
    assert (loaded.weights_digest, loaded.manifest) == (
        checkpoint.weights_digest,
        checkpoint.manifest,
    )
    assert loaded.judge is not None


def test_a_missing_or_foreign_repository_is_named(hub):
    hub.repos["model", "me/bert"] = Repo(files={"pytorch_model.bin": b"pickle"})
    with pytest.raises(CatGANError, match="not a CatGAN Explorer model"):
        catgan.load("hf://me/bert")
    with pytest.raises(CatGANError, match="no such repository"):
        catgan.load("hf://me/nothing")
