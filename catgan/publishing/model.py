"""Pushing a model to the Hub, with a card written from its manifest and evaluation."""

import hashlib
import html
import json
import shlex
import tempfile
from pathlib import Path

from huggingface_hub import HfApi

from catgan import hub
from catgan.errors import CatGANError, Option
from catgan.evaluation import report, results
from catgan.evaluation.transfer import results as transfer_results
from catgan.models.opening import open_model
from catgan.models.pretrained.base import base_of
from catgan.publishing import peft_example, public_copy
from catgan.publishing.upload import files_of, is_public, not_ours, upload
from catgan.storage.adapter import ADAPTER_CONFIG
from catgan.storage.checkpoint import JUDGES, MODEL_FILES, Checkpoint

_CARD = "README.md"
_END_OF_UNSEALED_CARDS = "Its vocabulary lists words of that text.\n"
"""Release 5b227f5 ended its cards with these words, and with no seal."""


def card(checkpoint: Checkpoint, repo: str) -> str:
    manifest = checkpoint.manifest
    if manifest.kind == "generator":
        use, evaluation = f"catgan sample hf://{repo} -t 0.7", results.widest(checkpoint)
        figures = evaluation and report.text(evaluation)
    else:
        use = f"catgan transfer hf://{repo} --to {shlex.quote(manifest.categories[-1])} lines.txt"
        figures = next(map(report.brief, transfer_results.stored(checkpoint)), None)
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
    with_peft = []
    if (checkpoint.folder / ADAPTER_CONFIG).exists():
        with_peft = ["## With plain peft", _verbatim(peft_example.script(checkpoint, repo))]
    parts = [
        f"---\n{header}\n---",
        f"# {repo}\n\n{what} trained with CatGAN Explorer.",
        _verbatim(f"{use}\ncatgan serve hf://{repo}"),
        *with_peft,
        "## Training",
        _verbatim("\n".join(about)),
        "## Evaluation",
        _verbatim(figures) if figures else "This model has not been evaluated.",
        "## Limits",
        "It imitates its training text, and may repeat parts of it. What it writes may be false "
        "or rude.",
    ]
    text = "\n\n".join(parts) + "\n\n"
    return text + _seal(text)


def _seal(text: str) -> str:
    """The card's last line: a comment with the digest of the rest, which reveals a later edit."""
    return f"<!-- catgan push {hashlib.sha256(text.encode()).hexdigest()[:16]} -->\n"


def _may_replace(api: HfApi, repo: str) -> bool:
    """Whether the repository is empty, or holds an earlier push whose card is unedited."""
    names = files_of(api, repo, "model")
    if _CARD not in names:
        return not names
    text = hub.download(api, repo, _CARD, "model").decode(errors="replace").replace("\r\n", "\n")
    return text.endswith((_seal(text[: -len(_seal(""))]), _END_OF_UNSEALED_CARDS))


def _verbatim(text: str) -> str:
    """A block of plain text, so that the user's category and file names do not become markup."""
    return f"<pre>\n{html.escape(text, quote=False)}\n</pre>"


def check_publishable(checkpoint: Checkpoint) -> None:
    """Refuse a model that other people could not load."""
    if (base := base_of(checkpoint)) and not base.on_hub:
        raise CatGANError(
            f"This adapter's base is the folder {base.name}, which nobody else has. "
            "Put the base on the Hub, and train with --base USER/NAME."
        )
    open_model(checkpoint, "cpu")


def push(checkpoint: Checkpoint, repo: str, private: bool = True, force: bool = False) -> str:
    """Upload the model's public copy with a card, and return the model's address.

    A public repository is refused if `private`, and one with other files unless `force`.
    """
    api, repo = hub.client(), hub.repo_of(repo) or hub.check_repo(repo)
    check_publishable(checkpoint)
    with tempfile.TemporaryDirectory() as name, hub.explained(f"push the model to {repo}"):
        folder = Path(name)
        copy = public_copy.write(checkpoint, folder)
        (folder / _CARD).write_bytes(card(copy, repo).encode())
        api.create_repo(repo, private=private, exist_ok=True)
        if private and is_public(api, repo, "model"):
            raise CatGANError(
                f"{repo} is public, so nothing was uploaded. Make it private in its settings, or "
                "let everyone have the model with ",
                Option("public"),
                ".",
            )
        if not (force or _may_replace(api, repo)):
            raise not_ours(repo)
        upload(api, folder, repo, "model", (*MODEL_FILES, JUDGES), first=_CARD)
    return f"hf://{repo}"
