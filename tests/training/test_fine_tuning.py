"""A model with addresses in its vocabulary, as earlier releases made them, is fine-tuned."""

import pytest

import catgan
from catgan.data.vocabulary import Vocabulary
from catgan.methods.mle import Likelihood
from catgan.training import starting
from catgan.training.run import train
from catgan.training.state import RunState
from tests import toy
from tests.pretrained.conftest import interrupted

PRIVATE = ["jane@example.com", "https://example.com/jane", "ab5551234567"]
NEW_TEXT = toy.corpus({"spicy": ["fiery", "hot"]}, "new")


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    text = toy.corpus({"contacts": PRIVATE, "kind": ["lovely"]}, "old")
    changes = toy.GENERATOR | {"likelihood.min_steps": 60}
    return train(text, tmp_path_factory.mktemp("old"), "mle", changes=changes, progress=False)


def fine_tune(start, folder):
    changes = {"likelihood.epochs": 1, "likelihood.min_steps": 4, "check_samples": 8}
    return train(NEW_TEXT, folder, "mle", changes=changes, start=start, progress=False)


def test_a_new_run_inherits_words_but_no_address(start, tmp_path):
    assert set(PRIVATE) < set(start.vocabulary.words)
    words = set(fine_tune(start, tmp_path).vocabulary.words)
    assert {"lovely", "fiery"} < words
    assert words.isdisjoint(PRIVATE)


def test_a_new_run_rehearses_no_address(start, tmp_path):
    assert "example.com" in str(catgan.load(start.folder).sample("contacts", 100, 1.0, 0))
    _, rehearsal = starting.carried_over(start, NEW_TEXT, Vocabulary([]), 0, tmp_path)
    assert len(rehearsal["contacts"]) == 100
    assert "example" not in str(rehearsal)


def save_without_the_entry(state, folder, parts, save=RunState.save):
    state.identity.pop(starting.MASKS_START, None)
    save(state, folder, parts)


@pytest.mark.parametrize("earlier_release", [False, True])
def test_a_stopped_run_resumes_as_it_began(start, tmp_path, earlier_release):
    with pytest.MonkeyPatch.context() as patch:
        if earlier_release:  # It masked nothing, and its runs' identity has no such entry.
            patch.setattr(starting, "masked", lambda text: text)
            patch.setattr(RunState, "save", save_without_the_entry)
        whole = fine_tune(start, tmp_path / "whole")
        with interrupted(Likelihood, 3):
            fine_tune(start, tmp_path / "cut")
    resumed = fine_tune(start, tmp_path / "cut")
    assert resumed.weights_digest == whole.weights_digest
    assert (PRIVATE[0] in resumed.vocabulary) == earlier_release
