"""Where files are. Shipped ones are inside the package when installed, beside it in a checkout."""

import os
from pathlib import Path

from platformdirs import user_data_path

PACKAGE = Path(__file__).resolve().parent
_ROOT = PACKAGE if (PACKAGE / "assets").is_dir() else PACKAGE.parent

ASSETS = _ROOT / "assets"
CHECKPOINTS = _ROOT / "checkpoints"
REQUIREMENTS = _ROOT / "requirements.txt"
LICENSE = _ROOT / "LICENSE"


def home() -> Path:
    """The user's data folder: ratings, studies and their own models. It may not exist yet."""
    chosen = os.environ.get("CATGAN_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("catgan", appauthor=False)


def user_models() -> Path:
    return home() / "models"
