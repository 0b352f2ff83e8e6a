import shutil

import pytest

from tests.released.pinned import FOLDER, RELEASES


@pytest.fixture(params=RELEASES)
def release(request, home, monkeypatch):
    """Works in a copy of what a release stored, and returns what that release read from it."""
    shutil.copytree(FOLDER / request.param, home.parent, dirs_exist_ok=True)
    monkeypatch.chdir(home.parent)
    monkeypatch.setenv("CATGAN_BASES", str(home.parent / "bases"))
    return RELEASES[request.param]
