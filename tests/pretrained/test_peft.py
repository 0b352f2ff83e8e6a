"""Stored adapters, as plain transformers and peft see them."""

import html
import re
import warnings

import pytest
import torch

import catgan
from catgan.publishing import public_copy
from catgan.publishing.model import card
from catgan.storage import files
from catgan.storage.checkpoint import DISCRIMINATOR, Checkpoint
from catgan.training.run import train
from tests import tiny_base


def in_plain_peft(folder):
    """peft warns of a weight that it misses or does not expect."""
    import peft  # noqa: PLC0415

    with warnings.catch_warnings(action="error", category=UserWarning):
        return peft.AutoPeftModelForCausalLM.from_pretrained(folder)


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_plain_peft_gives_our_logits(kind, corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("CATGAN_PRECISION", "float32")
    base = tiny_base.write(tmp_path / kind, kind, begins_text=True)
    changes = tiny_base.SETTINGS | {"base": str(base), "max_steps": 5, "likelihood.checks": 1}
    ours = catgan.train(corpus, tmp_path / "run", "mle-lm", changes=changes, progress=False).network
    assert not (tmp_path / "run" / "weights.safetensors").exists()
    plain = in_plain_peft(tmp_path / "run")
    logits = ours.logits(ours.states(ours.prompts)[:, -1])
    with torch.no_grad():
        assert torch.allclose(plain(ours.prompts).logits[:, -1, ours.writable], logits, atol=1e-3)
        with plain.disable_adapter():
            untuned = plain(ours.prompts).logits[:, -1, ours.writable]
    assert not torch.allclose(untuned, logits, atol=0.1)


def test_the_script_in_the_card_writes_a_sentence(adapter, model, capsys):
    script = re.search("<pre>\n(import.*?)</pre>", card(adapter, str(adapter.folder)), re.DOTALL)[1]
    variables = {}
    exec(html.unescape(script), variables)
    assert variables["prompt"] == model.network.prompts[0].tolist()
    assert capsys.readouterr().out.strip()


def test_a_run_starts_alike_from_an_adapter_of_version_3(adapter, corpus, changes, tmp_path):
    adapter.copy(old := tmp_path / "old")
    files.write_tensors(old / "weights.safetensors", adapter.weights())
    for path in old.glob("adapter_*"):
        path.unlink()
    options = {"changes": changes | {"max_steps": 1, "likelihood.checks": 1}, "progress": False}
    runs = [
        train(corpus, tmp_path / name, "mle-lm", start=start, **options)
        for name, start in (("from-old", Checkpoint.open(old)), ("from-new", adapter))
    ]
    assert runs[0].weights_digest == runs[1].weights_digest


def test_copies_keep_an_adapters_discriminator_and_no_other(adapter, tmp_path):
    adapter.copy(home := tmp_path / "home")
    files.write_tensors(home / DISCRIMINATOR, {"weight": torch.ones(3)})
    public = public_copy.write(Checkpoint.open(home), tmp_path / "public")
    assert (public.folder / DISCRIMINATOR).read_bytes() == (home / DISCRIMINATOR).read_bytes()
    adapter.copy(home)
    assert not (home / DISCRIMINATOR).exists()
