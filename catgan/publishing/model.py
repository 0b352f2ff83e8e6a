"""Pushing a model to the Hub, with a card written from its manifest and evaluation."""

import html
import json
import shlex
import tempfile
from pathlib import Path

from huggingface_hub import HfApi

from catgan import hub
from catgan.errors import CatGANError
from catgan.evaluation import report, results
from catgan.evaluation.transfer import results as transfer_results
from catgan.models.catalogue import open_model
from catgan.models.pretrained.base import base_of
from catgan.publishing.upload import upload
from catgan.storage.checkpoint import DISCRIMINATOR, EVALUATION, Checkpoint


def card(checkpoint: Checkpoint, repo: str) -> str:
    manifest = checkpoint.manifest
    if manifest.kind == "generator":
        use, found = f"catgan sample hf://{repo} -t 0.7", results.widest(checkpoint)
        figures = found and report.text(found)
    else:
        use = f"catgan transfer hf://{repo} --to {shlex.quote(manifest.categories[-1])} lines.txt"
        figures = next(map(report.transfer_text, transfer_results.stored(checkpoint)), None)
    phases = [
        f"{name}: {phase['steps']:,} steps in {phase['seconds']:,} s"
        for name, phase in manifest.training.get("phases", {}).items()
    ]
    about = [
        f"Method: {manifest.method}, preset {manifest.preset}",
        f"Text: {manifest.corpus}, {manifest.training['sentences']:,} sentences",
        f"Categories: {', '.join(manifest.categories)}",
        f"Hardware: {manifest.training['hardware']}",
        *phases,
        manifest.command,
    ]
    header = "library_name: catgan-explorer\npipeline_tag: text-generation\ntags:\n- catgan"
    what = "A small text model"
    if base := base_of(checkpoint):
        header += f"\nbase_model: {json.dumps(base.name)}\nbase_model_relation: adapter"
        what = "An adapter for a pretrained language model,"
        about.insert(1, f"Base: {base}")
    parts = [
        f"---\n{header}\n---",
        f"# {repo}\n\n{what} trained with CatGAN Explorer.",
        _verbatim(f"{use}\ncatgan serve hf://{repo}"),
        "## Training",
        _verbatim("\n".join(about)),
        "## Evaluation",
        _verbatim(figures) if figures else "This model has not been evaluated.",
        "## Limits",
        "It imitates its training text, and may repeat parts of it. What it writes may be false "
        "or rude. Its vocabulary lists words of that text.",
    ]
    return "\n\n".join(parts) + "\n"


def _verbatim(text: str) -> str:
    """Category and file names are the user's, and must not become markup."""
    return f"<pre>\n{html.escape(text, quote=False)}\n</pre>"


def check_publishable(checkpoint: Checkpoint) -> None:
    """A model that others could not load should fail here, and not for them."""
    if (base := base_of(checkpoint)) and not base.on_hub:
        raise CatGANError(
            f"This adapter's base is the folder {base.name}, which nobody else has. "
            "Put the base on the Hub, and train with --base USER/NAME."
        )
    open_model(checkpoint, "cpu")


def push(checkpoint: Checkpoint, repo: str, private: bool = True, api: HfApi | None = None) -> str:
    """Return the model's address. Neither the resume state nor the training text is sent."""
    api, repo = api or hub.client(), hub.repo_of(repo) or hub.check_repo(repo)
    check_publishable(checkpoint)
    with tempfile.TemporaryDirectory() as name, hub.explained(f"push the model to {repo}"):
        checkpoint.copy(Path(name))
        Path(name, "README.md").write_text(card(checkpoint, repo), encoding="utf-8")
        api.create_repo(repo, private=private, exist_ok=True)
        upload(api, Path(name), repo, "model", ("judge-*.safetensors", DISCRIMINATOR, EVALUATION))
    return f"hf://{repo}"
