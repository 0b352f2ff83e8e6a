import pytest

from catgan.study import mirror
from catgan.study.desk import Desk
from catgan.study.registry import Registry
from catgan.study.store import Store
from tests import raters


@pytest.fixture
def study():
    return raters.study()


@pytest.fixture
def desk(home, study):
    registry = Registry(Store(home))
    registry.add(study)
    return Desk(registry, mirror.Mirror())
