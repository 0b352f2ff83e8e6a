import time
from types import SimpleNamespace

import pytest

from catgan.study import mirror, ratings
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from tests.raters import Rater
from tests.stand_in_hub import Repo

REPO = "owner/ratings"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    """The client's own retries happen, without their pauses."""
    clock = SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None})
    monkeypatch.setattr("huggingface_hub.utils._http.time", clock)
    monkeypatch.setattr("catgan.hub.TIMEOUT", 1.0)


@pytest.fixture
def boot(hub, tmp_path_factory):
    """A server starting on an empty disk."""

    def boot():
        store = Store(tmp_path_factory.mktemp("disk"))
        return Sessions(Registry(store), mirror.HubMirror(store, REPO, interval=3600))

    return boot


@pytest.fixture
def space(boot, study):
    sessions = boot()
    sessions.registry.add(study)
    sessions.mirror.sync()
    return sessions


def restored(boot, study):
    sessions = boot()
    sessions.mirror.sync()
    return len(ratings.of_study(sessions.registry.get(study.id), sessions.store))


def test_a_restart_on_an_empty_disk_loses_nothing(hub, boot, space, study):
    dataset = hub.repos["dataset", REPO]
    before = dict(dataset.files)
    Rater(space.handle, study, 1).round()
    rater = Rater(space.handle, study, 2)
    view = rater.answer(rater.ask("begin")["item"], 4)
    space.mirror.close()
    assert dataset.private
    assert dataset.commits == 2
    assert before.items() < dataset.files.items()
    sessions = boot()
    sessions.mirror.sync()
    assert Rater(sessions.handle, study, 2).ask("view")["item"] == view["item"]
    assert restored(boot, study) == 23
    assert dataset.commits == 2


@pytest.mark.parametrize(
    ("part", "fault"),
    [("commit", 429), ("commit", 503), ("preupload", 500), ("commit", "stall"), ("commit", "lost")],
)
def test_the_code_waits_out_an_outage_but_rating_does_not(hub, boot, space, study, part, fault):
    hub.faults[part] = fault
    rater = Rater(space.handle, study)
    rater.round()
    space.mirror.sync()
    view = rater.ask("view")
    assert (view["finished"], view["code"], view["backup"]["level"]) == (True, None, "warning")
    hub.faults.clear()
    space.mirror.sync()
    view = rater.ask("view")
    assert view["code"]
    assert view["backup"]["level"] == "fine"
    assert restored(boot, study) == 22


def test_ratings_made_before_a_late_restore_are_merged(hub, boot, space, study):
    Rater(space.handle, study, 1).round()
    space.mirror.sync()
    hub.faults["/"] = "stall"
    sessions = boot()
    sessions.mirror.start(patience=0)
    sessions.registry.add(study)
    assert sessions.mirror.status().level == "warning"
    Rater(sessions.handle, study, 2).round()
    hub.faults.clear()
    sessions.mirror.close()
    assert restored(boot, study) == 44


def test_nothing_is_written_to_a_public_dataset(hub, boot, study):
    hub.repos["dataset", REPO] = Repo(private=False)
    sessions = boot()
    sessions.registry.add(study)
    sessions.mirror.sync()
    assert "is public" in sessions.mirror.problem
    assert not hub.repos["dataset", REPO].files


def test_a_space_without_a_mirror_says_so(sessions, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "owner/space")
    monkeypatch.setenv(mirror.VARIABLE, REPO)  # There is no token.
    assert "will not last" in mirror.from_environment(sessions.store).status().text


def test_the_owner_reads_and_closes_a_spaces_study(run, home, space, study):
    rater = Rater(space.handle, study, participant="p9")
    rater.round()
    space.mirror.sync()
    assert "p9" in run("study", "verify", rater.ask("view")["code"], "--mirror", REPO)
    run("study", "close", "trial", "--mirror", REPO)
    space.mirror.pull()
    assert rater.ask("view")["closed"]
