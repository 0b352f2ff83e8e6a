"""Where a base comes from, and which ones are refused."""

import errno
import json
import shutil

import pytest
import safetensors.torch
import torch
from huggingface_hub import metadata_load

import catgan
from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.models.pretrained.base import DEFAULT, Base, load
from catgan.publishing import bundle
from catgan.publishing.model import push
from catgan.storage import files
from catgan.storage.checkpoint import Checkpoint
from tests import tiny_base
from tests.stand_in_hub import Repo


@pytest.fixture
def published(hub, base):
    content = {path.name: path.read_bytes() for path in base.iterdir()}
    hub.repos["model", "some/tiny"] = repo = Repo(files=content | {"code.py": b"", "a.bin": b""})
    return repo


@pytest.fixture
def shipped(adapter, published, tmp_path):
    """A catalogue whose adapter needs a base from the Hub."""
    folder = tmp_path / "shipped" / "toy" / "mle-lm"
    adapter.copy(folder)
    manifest = files.read_json(folder / "model.json")
    manifest["training"]["base"] |= {"name": "some/tiny", "revision": published.sha}
    files.write_json(folder / "model.json", manifest)
    return Catalogue(root=tmp_path / "shipped")


def test_an_adapter_records_the_revision_that_it_was_trained_on(
    published, hub, corpus, changes, tmp_path
):
    changes = changes | {"base": "some/tiny", "max_steps": 1}
    model = catgan.train(corpus, tmp_path / "run", "mle-lm", changes=changes, progress=False)
    assert (model.base.name, model.base.revision) == ("some/tiny", published.sha)
    assert not {"code.py", "a.bin"} & {path.name for path in model.base.folder().iterdir()}
    hub.faults["/"] = 500
    assert catgan.load(tmp_path / "run").sample(n=1)


def test_the_page_fetches_a_base_only_in_the_background(shipped, run, monkeypatch):
    with pytest.raises(CatGANError, match=r"need some/tiny.*catgan fetch"):
        shipped.generator("toy/mle-lm")
    start = shipped.preload()
    assert "being downloaded" in shipped.obstacle("toy/mle-lm")
    start().join()
    assert shipped.preloader.ready == {"toy/mle-lm"}
    assert shipped.generator("toy/mle-lm").sample(n=1)


@pytest.mark.parametrize("fault", ["refused", "cut", "full disk"])
def test_a_failed_download_is_explained_and_can_be_repeated(fault, shipped, hub, run, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("time.sleep", lambda _: None)
        if fault == "full disk":
            patch.setattr("huggingface_hub.file_download.http_get", full)
        else:
            hub.faults |= {"refused": {"/": 403}, "cut": {"model.safetensors": "lost"}}[fault]
        shipped.preload()().join()
    assert not shipped.preloader.pending
    for message in (shipped.obstacle("toy/mle-lm"), shipped.preloader.problems["toy/mle-lm"]):
        assert "Could not download the base model some/tiny" in message
        assert "catgan fetch" in message
    hub.faults.clear()
    assert "snapshots" in run("fetch", shipped.checkpoints["toy/mle-lm"].folder)
    assert shipped.generator("toy/mle-lm").sample(n=1)


def test_a_folder_stands_in_for_the_hub(shipped, base, model, hub, monkeypatch):
    hub.faults["/"] = 500
    monkeypatch.setenv("CATGAN_BASES", str(base.parent))
    own = shipped.generator("toy/mle-lm")
    assert own.sample(seed=0) == model.sample(seed=0)
    assert own.network.model is model.network.model


def test_a_base_that_does_not_fit_is_refused_by_name(shipped, tmp_path, monkeypatch):
    tiny_base.write(tmp_path / "bases" / "tiny", seed=1)
    monkeypatch.setenv("CATGAN_BASES", str(tmp_path / "bases"))
    with pytest.raises(CatGANError, match=r"bases.tiny does not fit .* trained on some/tiny@"):
        shipped.generator("toy/mle-lm")


def test_a_damaged_adapter_is_refused(adapter, tmp_path):
    adapter.copy(tmp_path)
    weights, _ = files.read_tensors(tmp_path / "weights.safetensors")
    name = next(key for key in weights if "lora_A" in key)
    files.write_tensors(tmp_path / "weights.safetensors", weights | {name: weights[name][:, 1:]})
    with pytest.raises(CatGANError, match=r"weights\.safetensors is missing, damaged"):
        catgan.load(Checkpoint.open(tmp_path).folder)


@pytest.mark.parametrize("indexed", [False, True])
def test_a_pickle_is_never_loaded(base, tmp_path, indexed):
    folder = shutil.copytree(base, tmp_path / "pickled")
    weights = safetensors.torch.load_file(base / "model.safetensors")
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    if indexed:
        index = {"metadata": {}, "weight_map": dict.fromkeys(weights, "pytorch_model.bin")}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(CatGANError, match="Pickled weights are never loaded"):
        load(Base.named(str(folder)))


def test_a_base_cannot_point_to_a_pickle(base, tmp_path):
    folder = shutil.copytree(base, tmp_path / "pointing")
    torch.save(
        safetensors.torch.load_file(base / "model.safetensors"), folder / "adapter_model.bin"
    )
    config = files.read_json(folder / "config.json") | {"transformers_weights": "adapter_model.bin"}
    files.write_json(folder / "config.json", config)
    with pytest.raises(CatGANError, match="not a plain model: it has transformers_weights"):
        load(Base.named(str(folder)))


def test_a_bases_own_code_never_runs(base, tmp_path):
    folder = shutil.copytree(base, tmp_path / "custom")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    config = files.read_json(folder / "config.json") | {"model_type": "own", "auto_map": classes}
    files.write_json(folder / "config.json", config)
    with pytest.raises(CatGANError, match="code of its own"):
        load(Base.named(str(folder)))
    assert not (tmp_path / "ran").exists()


def test_a_base_with_missing_weights_is_refused(base, tmp_path):
    folder = shutil.copytree(base, tmp_path / "headless")
    weights = safetensors.torch.load_file(base / "model.safetensors")
    del weights["lm_head.weight"]
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    with pytest.raises(CatGANError, match="not a whole causal language model"):
        load(Base.named(str(folder)))


def test_an_adapter_is_pushed_with_its_bases_name_and_loads_again(shipped, adapter, hub, model):
    with pytest.raises(CatGANError, match="which nobody else has"):
        push(adapter, "me/toy")
    address = push(shipped.checkpoints["toy/mle-lm"], "me/toy")
    assert b'base_model: "some/tiny"' in hub.repos["model", "me/toy"].files["README.md"]
    assert catgan.load(address, "cpu").sample(seed=0) == model.sample(seed=0)


def test_a_space_preloads_each_base_once(shipped, published, tmp_path):
    bundle.write(tmp_path / "space", "cpu", [shipped.checkpoints["toy/mle-lm"]])
    lines = metadata_load(tmp_path / "space" / "README.md")["preload_from_hub"]
    found = {name: (set(names.split(",")), at) for name, names, at in map(str.split, lines)}
    assert len(lines) == len(found) == 3
    assert found["some/tiny"] == (
        {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"},
        published.sha,
    )
    assert found[DEFAULT][1] == Base.named(DEFAULT).revision
