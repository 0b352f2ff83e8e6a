"""The command that a model records: it makes the model again, and names no path of this machine."""

import shlex
from collections.abc import Mapping
from typing import Any

from catgan.data.corpus import Corpus
from catgan.models.catalogue import Catalogue
from catgan.storage.checkpoint import Checkpoint, model_name


def origin(start: Checkpoint) -> dict[str, str]:
    """How to find a starting model: by its Hub address, its name, or the command that made it."""
    manifest, digest = start.manifest, start.weights_digest
    name = (
        f"hf://{start.repo}" if start.repo else Catalogue().name_of_weights(digest, manifest.corpus)
    )
    if name:
        return {"model": name, "weights": digest}
    words = shlex.split(manifest.command)
    return {
        "model": words[words.index("--out") + 1],
        "weights": digest,
        "command": manifest.command,
    }


def command(
    corpus: Corpus,
    method: str,
    preset: str,
    seed: int,
    minutes: float | None,
    source: str | None,
    changes: Mapping[str, Any],
) -> str:
    """`source` is the starting model, as `origin` names it."""
    name = model_name(method, preset)
    data, out = corpus.arguments or [f"data/{corpus.name}"], f"runs/{corpus.name}/{name}"
    out = f"{source}-on" if source and source.startswith(out) else out
    words = ["catgan", "train", *data, "--out", out]
    words += ["--method", method, "--preset", preset, "--seed", str(seed)]
    words += ["--minutes", f"{minutes:g}"] if minutes else []
    words += ["--from", source] if source else []
    for setting, value in changes.items():
        listed = ",".join(map(str, value)) if isinstance(value, tuple | list) else value
        words += ["--set", f"{setting}={listed}"]
    return shlex.join(words)
