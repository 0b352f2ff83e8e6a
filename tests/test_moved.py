import importlib
import pickle

import pytest

from catgan.moved import MOVED, formerly


def test_a_former_path_is_the_very_module_and_keeps_its_own_name():
    for former, present in MOVED.items():
        module = importlib.import_module(former)
        assert module is importlib.import_module(present)
        assert module.__name__ == module.__spec__.name == present


def test_a_pickled_path_still_loads():
    assert pickle.loads(b"ccatgan.models.brood\nBrood\n.").__name__ == "StackedGenerators"


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("catgan.models.nothing")
    assert not hasattr(importlib.import_module("catgan.models.brood"), "Nothing")


def test_a_renamed_keyword_attribute_and_overridden_method_all_work():
    @formerly(arena="batches", judge="fitnesses")
    class Ours:
        def __init__(self, batches):
            self.batches = batches

        def fitnesses(self):
            return [self.batches]

    class Theirs(Ours):
        def judge(self):
            return [*super().judge(), "theirs"]

    found = Theirs(arena=1)
    found.arena += 1
    assert found.fitnesses() == [2, "theirs"]
