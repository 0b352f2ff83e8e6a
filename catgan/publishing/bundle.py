"""The files of a Space: the package, its models and assets, and what the builder reads."""

import json
import shutil
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from catgan import paths
from catgan.errors import CatGANError, one_of
from catgan.models.catalogue import ABOUT, Catalogue
from catgan.models.pretrained.base import Base, base_of
from catgan.publishing import public_copy
from catgan.publishing.model import check_publishable
from catgan.serving import screening
from catgan.storage.checkpoint import Checkpoint
from catgan.storage.finding import corpus_of

_APP = '''"""Builds the page and launches it."""
{opening}
from catgan.ui.page import build, launch

page = build()
demo = page.blocks

if __name__ == "__main__":
    launch(page)
'''
_ZERO_GPU = """
from contextlib import suppress

# ZeroGPU starts only an app that declares GPU work. This one runs on the CPU and never calls it.
with suppress(ModuleNotFoundError):
    import spaces

    @spaces.GPU
    def unused() -> None:
        pass

"""
_README = """
# CatGAN Explorer

Small, really trained models that write by category and transfer sentiment, after
[CatGAN](https://arxiv.org/abs/1911.06641) and [cross-alignment](https://arxiv.org/abs/1705.09655).
`catgan deploy` wrote these files, and replaces them at each deployment.
"""
_CPU_TORCH = """--extra-index-url https://download.pytorch.org/whl/cpu
torch=={pin}+cpu; sys_platform == "linux"
torch=={pin}; sys_platform != "linux\""""
_ASSETS = ("**/*.css", "**/*.js", "**/*.svg", "**/*.json", "*.png", "*.tsv", "corpora/*.npz")
OURS = ("catgan/*", "assets/*", "checkpoints/*")
"""The files that a deployment deletes from the Space when it has no such file itself."""
MARKER = "catgan/ui/page.py"
"""Every deployment has this file, and uploads it first."""


class Hardware(NamedTuple):
    flavour: str
    """The Hub's name for the hardware."""
    python: str
    torch: str
    """The lines of `requirements.txt` that install torch."""
    opening: str
    """Code for the top of `app.py`."""


HARDWARE = {
    "cpu": Hardware("cpu-basic", "3.11", _CPU_TORCH, ""),
    # ZeroGPU accepts only certain versions of Python and torch.
    "zerogpu": Hardware("zero-a10g", "3.12.12", "torch==2.11.0", _ZERO_GPU),
}


def _pins() -> dict[str, str]:
    lines = paths.REQUIREMENTS.read_text("utf-8").split()
    return {name: version for name, _, version in (line.partition("==") for line in lines)}


def front_matter(hardware: str, bases: Iterable[Base]) -> str:
    """The Space's settings. Its builder downloads `bases`, so that no restart has to."""
    lines = (f"{base.name} {','.join(base.file_names())} {base.revision}" for base in bases)
    preload = "".join(f"\n- {json.dumps(line)}" for line in dict.fromkeys(lines))
    return f"""---
title: CatGAN Explorer
emoji: 🐈
colorFrom: indigo
colorTo: pink
sdk: gradio
sdk_version: {_pins()["gradio"]}
python_version: "{HARDWARE[hardware].python}"
app_file: app.py
license: mit
short_description: Sample, compare and rate small trained text GANs
preload_from_hub:{preload}
---
"""


def write(
    folder: Path,
    hardware: str = "cpu",
    models: Sequence[Checkpoint] = (),
    restricted_bases: Container[str] = (),
) -> None:
    """Write a Space's files, with the shipped models and `models`, to a new or empty folder.

    Files are chosen by their kind, so nothing else that lies beside them can get in. The builder
    has no token, so it is not asked to download the private or gated `restricted_bases`.
    """
    hardware = one_of("hardware", hardware, HARDWARE)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CatGANError(f"{folder} is not an empty folder. Choose a new one.")
    for checkpoint in models:
        check_publishable(checkpoint)
    code = (path for kind in ("py", "html") for path in paths.PACKAGE.rglob(f"*.{kind}"))
    copies = {"catgan" / path.relative_to(paths.PACKAGE): path for path in code}
    for path in (path for pattern in _ASSETS for path in paths.ASSETS.glob(pattern)):
        copies["assets" / path.relative_to(paths.ASSETS)] = path
    for path in paths.CHECKPOINTS.glob(f"*/{ABOUT}"):
        copies["checkpoints" / path.relative_to(paths.CHECKPOINTS)] = path
    for name, path in (copies | {Path("LICENSE"): paths.LICENSE}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
    bases = [screening.ENCODER]
    for model, checkpoint in Catalogue(models, is_owners=False).checkpoints.items():
        shipped = folder / "checkpoints"
        public_copy.write(checkpoint, shipped / model, shipped / corpus_of(model))
        if (base := base_of(checkpoint)) and base.on_hub and base.name not in restricted_bases:
            bases.append(base)
    chosen, pins = HARDWARE[hardware], _pins()
    requirements = [chosen.torch.format(pin=pins.pop("torch")), *map("==".join, pins.items()), ""]
    texts = {
        "app.py": _APP.format(opening=chosen.opening),
        "README.md": front_matter(hardware, bases) + _README,
        "requirements.txt": "\n".join(requirements),
    }
    for file, text in texts.items():
        (folder / file).write_bytes(text.encode())
