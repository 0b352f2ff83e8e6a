import errno

import pytest

import catgan
from tests import toy


def test_a_full_disk_names_the_file_and_leaves_no_part_of_it(corpus, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(catgan.CatGANError, match=r"state\.safetensors: No space left"):
        catgan.train(corpus, tmp_path, "mle", changes=toy.GENERATOR)
    assert not list(tmp_path.glob("*.partial"))
