import pytest

from catgan.study import mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from tests import raters


@pytest.fixture
def study():
    return raters.study()


@pytest.fixture
def sessions(home, study):
    registry = Registry(Store(home))
    registry.add(study)
    return Sessions(registry, mirror.Mirror())
