import json
import re
import threading
import time
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest

from catgan.errors import CatGANError
from catgan.study import mirror, packs, ratings, report
from catgan.study.registry import Registry
from catgan.study.sessions import NotReady, Sessions
from catgan.study.store import Record, Store
from tests import raters
from tests.raters import Rater
from tests.stand_in_hub import Repo

REPO = "owner/ratings"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    """The client's own retries happen, without their pauses."""
    clock = SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None})
    monkeypatch.setattr("huggingface_hub.utils._http.time", clock)
    monkeypatch.setattr("catgan.hub.TIMEOUT", 1.0)
    monkeypatch.setattr("catgan.paths.ASSETS", Path("nowhere"))  # The shipped studies are large.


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
    assert dataset.commits == 3
    assert before.items() < dataset.files.items()
    sessions = boot()
    sessions.mirror.sync()
    assert Rater(sessions.handle, study, 2).ask("view")["item"] == view["item"]
    assert restored(boot, study) == 23
    assert dataset.commits == 3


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


def test_raters_wait_until_the_mirror_is_restored(hub, boot, space, study):
    item = Rater(space.handle, study).ask("begin")["item"]
    space.registry.set_state(study, closed=True)
    space.mirror.sync()
    hub.faults["resolve"] = 503
    sessions = boot()
    sessions.mirror.sync()
    with pytest.raises(NotReady, match="Please wait"):
        Rater(sessions.handle, study).ask("begin")
    hub.faults.clear()
    sessions.mirror.sync()
    view = Rater(sessions.handle, study).ask("begin")
    assert (view["item"], view["closed"]) == (item, True)
    assert mirror.HubMirror(sessions.store, REPO).ready  # A disk that lasts need not wait again.


def test_a_copy_that_cannot_write_still_gives_codes(hub, boot, space, study):
    hub.faults["preupload"] = 403
    rater = Rater(space.handle, study)
    rater.round()
    space.mirror.sync()
    assert "may not last" in rater.ask("view")["backup"]["text"]
    hub.faults = {"/": 503}
    space.mirror.sync()
    assert rater.ask("view")["code"]
    hub.faults = {REPO: 404, "create": 403}
    stranger = boot()
    stranger.mirror.sync()
    assert stranger.mirror.ready


def test_it_waits_as_long_as_the_hub_asks(hub, space, study):
    Rater(space.handle, study).ask("begin")
    hub.faults["commit"], hub.retry_after, pauses = 429, 7200, []
    stopping = space.mirror._stopping = threading.Event()
    stopping.wait = lambda seconds: (pauses.append(seconds), stopping.set())
    space.mirror._run()
    assert pauses == [7200]


def test_small_files_are_merged_and_a_restore_takes_few_requests(hub, boot, space, study):
    dataset = hub.repos["dataset", REPO]
    items = [key for keys in study.cells.values() for key in keys]
    for number in range(mirror.SMALL_FILES + 10):
        body = {"item": items[0], "scores": [3]}
        (pack,) = packs.pack([Record.new("answer", study.id, str(number), **body)])
        dataset.files[pack.name] = pack.content
    later = json.dumps({"format": packs.FORMAT, "version": 99}).encode()
    dataset.files |= {"records/later.json": later, "records/damaged.json": b"{"}
    space.mirror.sync()
    assert len(dataset.files) == 4  # The card, the merged file, and the two that are left alone.
    assert dataset.files["records/later.json"] == later
    hub.requests.clear()
    assert restored(boot, study) == mirror.SMALL_FILES + 10
    assert len(hub.requests) <= 5


def test_a_pack_is_of_bounded_size(monkeypatch):
    monkeypatch.setattr(packs, "FULL", 1000)
    records = [Record.new("state", "s", closed=True) for _ in range(20)]
    packed = list(packs.pack([*records, Record.new("forget", "s", "r")]))
    assert len(packed) == 3
    assert [r for pack in packed for r in packs.unpack(pack.name, pack.content)][:-1] == records


def test_the_owner_excludes_a_spaces_rater(run, home, space, study):
    Rater(space.handle, study, participant="p9").round()
    space.mirror.sync()
    for undo, counted in (((), 0), (("--undo",), 20)):
        run("study", "exclude", "trial", "p9", *undo, "--mirror", REPO)
        space.mirror.sync()
        assert report.of_study(study, space.store)["ratings"] == counted


def test_a_forgotten_rater_is_nowhere_and_never_comes_back(run, hub, boot, home, space, study):
    dataset, name = hub.repos["dataset", REPO], b"erase-me"
    leaver = Rater(space.handle, study, 1, participant=name.decode())
    leaver.round()
    Rater(space.handle, study, 2, participant="stays").round()
    space.mirror.sync()
    dataset.large, before = dict(dataset.files), dict(dataset.files)
    leaver.ask("begin")  # The Space has not sent this yet.

    def traces():
        copies = [*dataset.history, dataset.files, dataset.large]
        disks = [path for folder in (home, space.store.path.parent) for path in folder.glob("*.*")]
        contents = [*(c for files in copies for c in files.values()), *map(Path.read_bytes, disks)]
        return sum(name in content for content in contents)

    hub.faults["super-squash"] = 500
    assert "Run this again" in run("study", "forget", "trial", "erase-me", "--mirror", REPO, code=1)
    hub.faults.clear()
    run("study", "forget", "trial", "erase-me", "--mirror", REPO)
    assert traces()  # The Space has not heard yet.
    space.mirror.sync()
    assert not traces()
    assert len(ratings.of_study(study, space.store)) == 22
    with pytest.raises(CatGANError, match="erased"):
        leaver.ask("begin")
    dataset.files |= before  # As if a server that was asleep sent them again.
    assert restored(boot, study) == 22
    assert not traces()


def test_nothing_is_written_to_a_public_dataset(hub, boot, study):
    hub.repos["dataset", REPO] = Repo(private=False)
    sessions = boot()
    sessions.registry.add(study)
    sessions.mirror.sync()
    assert "is public" in sessions.mirror.problem
    assert not hub.repos["dataset", REPO].files


@pytest.mark.parametrize(
    "command",
    [
        "publish trial",
        "create yelp/mle -n 2",
        "close trial",
        "hide trial",
        "completion trial --code C1",
        "exclude trial p9",
        "forget trial p9",
    ],
)
def test_no_command_writes_to_a_dataset_that_has_become_public(
    run, hub, home, space, study, command
):
    Rater(space.handle, study, participant="p9").round()
    space.mirror.sync()
    dataset = hub.repos["dataset", REPO]
    dataset.private, before = False, dataset.commits
    assert "is public" in run("study", *command.split(), "--mirror", REPO, code=1)
    Rater(space.handle, study, 1).round()
    space.mirror.sync()
    space.mirror.close()
    assert dataset.commits == before


def uploaded(hub):
    return b"".join(hub.repos["dataset", REPO].files.values()).decode()


def test_only_publishing_sends_a_study_and_nothing_on_local_raters_goes(run, hub, home, space):
    local = Sessions(Registry(Store(home)), mirror.Mirror())
    local.registry.add(private := raters.study(name="private"))
    Rater(local.handle, private, participant="my-colleague").round()
    for command in ("hide private", "exclude private my-colleague --reason dozing"):
        printed = run("study", *command.split(), "--mirror", REPO)
    assert private.id not in uploaded(hub)
    assert "--mirror USER/DATASET" in run("study", "publish", "private", code=1)
    run(*printed.partition("does not have this study. Send it with: catgan")[2].split())
    assert private.id in uploaded(hub)
    assert not re.search("my-colleague|dozing", uploaded(hub))


def test_of_private_rows_only_those_to_be_rated_are_sent(run, hub, home, space, tmp_path):
    words = ["".join(letters) for letters in product("bcdfgh", "aeiou", ["rk", "lm", "nt"])]
    rows = (
        f"The {word} came {n % 2 * 'late' or 'early'}.,{n % 2}\n" for n, word in enumerate(words)
    )
    (tmp_path / "secret-name.csv").write_text("text,label\n" + "".join(rows))
    options = ("--real", tmp_path / "secret-name.csv", "-n", 2, "--mirror", REPO)
    run("study", "create", *options)
    assert sum(f" {word} " in uploaded(hub) for word in words) == 4
    assert "secret-name" not in uploaded(hub)


@pytest.mark.parametrize("card", [None, b"---\nlicense: mit\n---\nMy notes.\n"])
def test_the_viewer_is_turned_off_before_any_rating_arrives(hub, boot, study, card):
    dataset = hub.repos["dataset", REPO] = Repo(True, files={"README.md": card} if card else {})
    for _ in range(2):
        sessions = boot()
        sessions.registry.set_state(study, hide_results=True)
        sessions.mirror.sync()
    assert ["README.md" in added for added in dataset.history] == [True, False, False]
    assert b"viewer: false" in dataset.files["README.md"]
    assert not card or re.search(rb"(?s)license: mit.*My notes", dataset.files["README.md"])


def test_erasing_deletes_the_copy_that_the_viewer_has_made(hub, space, monkeypatch):
    api, deleted = space.mirror.api, []
    copy = SimpleNamespace(ref="refs/convert/parquet", filename="default/train/0000.parquet")
    owners = SimpleNamespace(ref="main", filename="notes.parquet")
    monkeypatch.setattr(api, "list_repo_refs", lambda *_, **__: SimpleNamespace(converts=[copy]))
    monkeypatch.setattr(api, "list_lfs_files", lambda *_, **__: [copy, owners])
    monkeypatch.setattr(api, "delete_branch", lambda _, branch, **__: deleted.append(branch))
    monkeypatch.setattr(api, "permanently_delete_lfs_files", lambda _, f, **__: deleted.extend(f))
    space.mirror.erase()
    assert deleted == ["refs/convert/parquet", copy]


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
