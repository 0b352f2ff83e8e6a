import pytest
import torch

from tests.methods.planning import planned


@pytest.fixture
def phases(corpus):
    """A method's started phases on the toy corpus, with the same first weights at every call."""

    def make(method, preset, changes, text=corpus):
        torch.manual_seed(1)
        phases = planned(text, method, preset, changes)
        for phase in phases:
            phase.start()
        return phases

    return make


@pytest.fixture
def last_phase(phases):
    return lambda method, changes: phases(method, "compact", changes)[-1]
