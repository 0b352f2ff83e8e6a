"""Where a base comes from, and which ones are refused."""

import errno
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import safetensors.torch
import torch
from huggingface_hub import metadata_load

import catgan
from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.models.pretrained import linear
from catgan.models.pretrained.adapter import BEGINS_TEXT, AdapterSettings, TrainableGenerator
from catgan.models.pretrained.base import MEDIUM, SMALL, Base, load
from catgan.models.pretrained.serving import ServedGenerator, shared_base
from catgan.models.pretrained.subwords import Subwords
from catgan.publishing import bundle
from catgan.publishing.model import push
from catgan.serving.screening import ENCODER
from catgan.storage import files
from catgan.storage.checkpoint import FORMAT, Checkpoint, Manifest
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
    path = tmp_path / "adapter_model.safetensors"
    weights, header = files.read_tensors(path)
    name = next(key for key in weights if "lora_A" in key)
    files.write_tensors(path, weights | {name: weights[name][:, 1:]}, header)
    with pytest.raises(CatGANError, match=r"adapter_model\.safetensors is missing, damaged"):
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


def trainable(folder, corpus):
    model, tokenizer, _ = load(Base.named(str(folder)))
    writable, shape = torch.arange(1, 300), AdapterSettings()
    return TrainableGenerator(
        model, Subwords(tokenizer), corpus.categories, corpus.tokenizer, writable, 9, shape, False
    )


def served(folder, corpus, weights):
    shared = shared_base(Base.named(str(folder)), torch.device("cpu"))
    return ServedGenerator(
        shared, weights, AdapterSettings(), corpus.categories, corpus.tokenizer, 9
    )


@pytest.mark.parametrize("kind", ["granite", "cohere", "gemma2", "gpt_neox", "falcon"])
def test_training_and_serving_give_transformers_logits(kind, corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("CATGAN_PRECISION", "float32")
    folder, ids = tiny_base.write(tmp_path, kind), torch.tensor([[7, 90, 200, 41]])
    expected = load(Base.named(str(folder)))[0](ids).logits[0, :, 1:300]
    in_training = trainable(folder, corpus)  # A new adapter changes nothing.
    for generator in (in_training, served(folder, corpus, in_training.adapter.state_dict())):
        logits = generator.logits(generator.states(ids)[0])
        torch.testing.assert_close(logits, expected, atol=1e-3, rtol=1e-3)


def test_a_base_with_a_step_that_we_do_not_know_is_refused(base, tmp_path):
    folder = shutil.copytree(base, tmp_path / "scaled")  # Llama itself ignores this setting.
    config = files.read_json(folder / "config.json") | {"logit_scale": 1.05}
    files.write_json(folder / "config.json", config)
    with pytest.raises(CatGANError, match="does not give the logits that transformers gives"):
        load(Base.named(str(folder)))


@pytest.mark.parametrize(
    ("kind", "reason"), [("mamba", "state-space layers"), ("bert", "not a causal language model")]
)
def test_other_architectures_are_refused_for_the_true_reason(kind, reason, tmp_path):
    with pytest.raises(CatGANError, match=reason):
        load(Base.named(str(tiny_base.write(tmp_path, kind))))


def test_prompts_begin_as_the_base_expects_unless_the_adapter_learned_without(corpus, tmp_path):
    folder = tiny_base.write(tmp_path, begins_text=True)
    generator = trainable(folder, corpus)
    prompts, weights = generator.prompts, generator.adapter.state_dict()
    assert prompts[:, 0].tolist() == [0, 0]
    assert torch.equal(served(folder, corpus, weights).prompts, prompts)
    del weights[BEGINS_TEXT]
    assert torch.equal(served(folder, corpus, weights).prompts, prompts[:, 1:])
    generator.adapter.load_state_dict(weights)
    assert torch.equal(generator.prompts, prompts[:, 1:])
    saved_again = generator.adapter.state_dict()
    assert torch.equal(served(folder, corpus, saved_again).prompts, prompts[:, 1:])


def test_loading_never_changes_the_default_type(tmp_path, monkeypatch):
    folder, defaults = tiny_base.write(tmp_path, dtype=torch.bfloat16), set()
    monkeypatch.setattr(torch, "set_default_dtype", defaults.add)
    model = load(Base.named(str(folder)))[0]
    assert defaults <= {torch.float32}
    assert model.dtype == torch.bfloat16


def test_bases_that_load_at_once_keep_their_tied_weights(tmp_path):
    base = Base.named(str(tiny_base.write(tmp_path, "gpt2")))
    with ThreadPoolExecutor(3) as threads:
        for model, *_ in threads.map(load, [base] * 6):
            assert model.lm_head.weight is model.transformer.wte.weight


def test_the_process_waits_for_a_load_before_it_exits(base):
    script = """
import sys, threading, torch
from catgan.models.pretrained.base import Base
from catgan.models.pretrained.preloading import Preloader
begun = threading.Event()
def load(name):
    begun.set()
    threading.main_thread().join()
    for _ in range(200):
        torch.ones(200, 200) @ torch.ones(200, 200)
    print("loaded", flush=True)
Preloader().request("toy/mle-lm", Base.named(sys.argv[1]), load)
begun.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", script, base]).strip() == b"loaded"


def test_without_the_private_operators_plain_products_are_used(monkeypatch):
    monkeypatch.delenv("CATGAN_PRECISION", raising=False)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    monkeypatch.setattr(linear, "_works", linear._works.__wrapped__)
    for library in ("mkldnn", "quantized"):
        monkeypatch.setattr(torch.ops, library, object())
    weight, x = torch.randn(4, 6), torch.randn(3, 6)
    torch.testing.assert_close(linear.fastest(torch.device("cpu"))(weight, None)(x), x @ weight.T)
    monkeypatch.setenv("CATGAN_PRECISION", "int8")
    with pytest.raises(CatGANError, match="int8 needs"):
        linear.fastest(torch.device("cpu"))


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_fetching_mends_a_damaged_file_or_says_that_it_cannot(name, published, hub, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    base = Base.named(f"some/tiny@{published.sha}")
    path, content = base.fetch() / name, published.files[name]
    path.write_bytes(content[:-9] + b"damaged!!")
    hub.faults["/"] = 403
    with pytest.raises(CatGANError, match=f"Could not replace the damaged {name}"):
        base.fetch()
    hub.faults.clear()
    assert (base.fetch() / name).read_bytes() == content
    hub.requests.clear()
    base.fetch()
    assert not hub.requests


def test_a_damaged_folder_of_the_users_is_named_and_left_alone(base, tmp_path):
    path = shutil.copytree(base, tmp_path / "cut") / "model.safetensors"
    path.write_bytes(content := path.read_bytes()[:-100])
    for use in (Base.fetch, load):
        with pytest.raises(CatGANError, match=r"damaged model\.safe|safetensors is damaged"):
            use(Base.named(str(path.parent)))
    assert path.read_bytes() == content


def test_a_sign_in_page_in_place_of_the_hub_is_explained(hub, monkeypatch):
    monkeypatch.setattr(hub, "answer", lambda *_: (200, b"<html>Welcome to our wi-fi</html>"))
    with pytest.raises(CatGANError, match="sign-in page"):
        Base.named("some/tiny").fetch()


def test_a_download_clears_away_what_a_killed_one_left(published):
    base = Base.named("some/tiny")
    weights = (base.fetch() / "model.safetensors").resolve()
    left = weights.rename(weights.with_suffix(".0a1b2c3d.incomplete"))
    of_another_file = left.with_name("f00d.0a1b2c3d.incomplete")
    of_another_file.touch()
    base.fetch()
    assert list(weights.parent.glob("*.incomplete")) == [of_another_file]


def test_an_adapter_samples_without_its_vocabulary_and_judge(adapter, model, tmp_path):
    for name in ("model.json", "adapter_model.safetensors"):
        shutil.copy(adapter.folder / name, tmp_path)
    expected = [sample | {"copied": None} for sample in model.sample(seed=0, prefix="the")]
    assert catgan.load(tmp_path, "cpu").sample(seed=0, prefix="the") == expected


def test_an_adapter_is_pushed_with_its_bases_name_and_loads_again(shipped, adapter, hub, model):
    with pytest.raises(CatGANError, match="which nobody else has"):
        push(adapter, "me/toy")
    address = push(shipped.checkpoints["toy/mle-lm"], "me/toy")
    assert b'base_model: "some/tiny"' in hub.repos["model", "me/toy"].files["README.md"]
    expected = [sample | {"copied": None} for sample in model.sample(seed=0)]
    assert catgan.load(address, "cpu").sample(seed=0) == expected


def test_a_space_preloads_each_base_once(shipped, published, tmp_path):
    bundle.write(tmp_path / "space", "cpu", [shipped.checkpoints["toy/mle-lm"]])
    lines = metadata_load(tmp_path / "space" / "README.md")["preload_from_hub"]
    loaded = {name: (set(names.split(",")), at) for name, names, at in map(str.split, lines)}
    assert len(lines) == len(loaded) == 4
    assert loaded["some/tiny"] == (
        {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"},
        published.sha,
    )
    assert loaded[SMALL][1] == Base.named(SMALL).revision
    assert loaded[ENCODER.name][1] == ENCODER.revision


def test_fetching_everything_includes_the_screens_encoder(run, monkeypatch):
    monkeypatch.setattr(Base, "fetch", lambda base: base.name)
    assert {SMALL, MEDIUM, ENCODER.name} <= set(run("fetch").split())
    assert run("fetch", "clinc/mle-lm", "mr/mle-lm", "yelp/mle").split() == [SMALL]


def test_a_reader_that_would_ignore_begins_text_refuses_a_new_adapter(adapter):
    with pytest.raises(CatGANError, match="Upgrade"):
        files.read_record(adapter.folder / "model.json", FORMAT, 2, Manifest)
