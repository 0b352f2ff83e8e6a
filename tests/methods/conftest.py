import pytest
import torch

from catgan.data.vocabulary import Vocabulary
from catgan.methods.base import Task
from catgan.methods.registry import METHODS
from catgan.settings import override
from catgan.storage.judge import Judge


@pytest.fixture
def phases(corpus):
    """A method's started phases on the toy corpus, with the same first weights at every call."""

    def make(method, preset, changes, text=corpus):
        words = Vocabulary.build(text.counts, 99)
        task = Task(text, words, Judge.fit(text), 0, torch.device("cpu"))
        torch.manual_seed(1)
        plan = METHODS[method].plan(task, override(METHODS[method].presets[preset], changes))
        for phase in plan.phases:
            phase.start()
        return plan.phases

    return make


@pytest.fixture
def last_phase(phases):
    return lambda method, changes: phases(method, "compact", changes)[-1]
