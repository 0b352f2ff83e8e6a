"""`catgan data` and `corpus:NAME`, on made-up sources."""

import hashlib
import json
import shlex
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from catgan import paths
from catgan.data.loading import load_corpus, load_transfer_test
from catgan.data.public import building, fetching, manifest
from catgan.data.public.manifest import Manifest
from catgan.errors import CatGANError
from catgan.storage.finding import scan

ROOT = "maker/texts/abc123"
SOURCES = {
    "a.txt": (b"soup  & amp ; bread\nsoup is & # 34 ; hot & # 34 ;\nunused\n", {"entities": True}),
    "b.txt": (b"the caf\xe9 is hot\nbread is hot", {"encoding": "cp1252"}),
    "list.json": (b'[{"s": "soup is cold"}, {"s": "bread is cold"}]', {"field": "s"}),
    "parts.json": (b'{"x": [["cold soup", 1]], "y": [["cold bread ", 2]]}', {"field": 0}),
}
# For each file: its sources, its line numbers, and what must come out.
CORPORA = {
    "menu": {
        "train/good.txt": (
            ["a.txt", "b.txt"],
            [4, 1, 2],
            'the café is hot\nsoup & bread\nsoup is " hot "\n',
        ),
        "train/bad.txt": (["list.json"], None, "soup is cold\nbread is cold\n"),
        "valid/good.txt": (["b.txt"], [2], "bread is hot\n"),
        "valid/bad.txt": (["parts.json"], [1], "cold soup\n"),
        "test/good.txt": (["b.txt"], [2], "bread is hot\n"),
        "test/bad.txt": (["parts.json"], [2], "cold bread\n"),
    },
    "menu-transfer": {
        "test/bad.txt": (["list.json"], None, "soup is cold\nbread is cold\n"),
        "references/0/bad.txt": (["b.txt"], None, "the café is hot\nbread is hot\n"),
        "published/short/bad.txt": (["parts.json"], None, "cold soup\ncold bread\n"),
    },
}
MENU = {name: text.encode() for name, (_, _, text) in CORPORA["menu"].items()}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def sources(tmp_path, monkeypatch, home):
    """The folder of sources. The corpora above replace the shipped ones, and `work` is current."""
    for folder in ("assets", "work", f"sources/{ROOT}"):
        (tmp_path / folder).mkdir(parents=True)
    for name, (content, _) in SOURCES.items():
        (tmp_path / "sources" / ROOT / name).write_bytes(content)
    for corpus, files in CORPORA.items():
        values = {
            "format": "catgan-corpus",
            "version": 1,
            "about": "Made up.",
            "credit": "A cook.",
            "terms": "Only for lunch.",
            "repository": "maker/texts",
            "commit": "abc123",
            "sources": {
                name: {"size": len(content), "sha256": sha256(content), **options}
                for name, (content, options) in SOURCES.items()
            },
            "files": {
                name: {"sources": used, "lines": text.count("\n"), "sha256": sha256(text.encode())}
                for name, (used, _, text) in files.items()
            },
        }
        (tmp_path / "assets" / f"{corpus}.json").write_text(json.dumps(values))
        if numbers := {name: lines for name, (_, lines, _) in files.items() if lines}:
            np.savez(tmp_path / "assets" / f"{corpus}.npz", **numbers)
    monkeypatch.setattr(manifest, "FOLDER", tmp_path / "assets")
    monkeypatch.setattr(fetching, "ORIGIN", str(tmp_path / "no-origin"))
    monkeypatch.delenv("CATGAN_SOURCES", raising=False)
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "sources"


def test_an_experiment_gives_the_command_that_builds_its_corpus(run, sources, monkeypatch):
    monkeypatch.setenv("CATGAN_SOURCES", str(sources))
    monkeypatch.setattr("catgan.experiments.alignment_paper._SYSTEMS", {"No transfer": "copy"})
    command = ("experiment", "word-order", "--corpus", "menu", "--data", "my texts", "--dry-run")
    run(*shlex.split(run(*command, code=1).partition("build it with: catgan")[2]))
    assert "Estimated time" in run(*command)


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path.endswith("parts.json") and self.server.fault:
            self.server.fault(self)
        else:
            super().do_GET()

    def answer(self, body, promised=None, status=200):
        self.send_response(status)
        if promised:
            self.send_header("Content-Length", str(promised))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(sources, monkeypatch):
    """Stands in for the public origin. `fault` answers the request for the last source."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=sources)) as server:
        server.asked, server.fault = [], None
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(fetching, "ORIGIN", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_corpus_is_downloaded_and_rebuilt_line_for_line(run, server):
    printed = run("data", "menu")
    assert held(Path("data/menu")) == MENU
    assert [path.name for path in Path("data").iterdir()] == ["menu"]
    assert server.asked == [f"/{ROOT}/{name}" for name in SOURCES]
    for words in ("A cook.", "Only for lunch.", "Wrote 9 lines to data/menu."):
        assert words in printed


def test_the_option_overrules_the_variable_and_the_variable_the_origin(
    run, server, sources, monkeypatch
):
    monkeypatch.setenv("CATGAN_SOURCES", str(sources))
    run("data", "menu", "--out", "one")
    monkeypatch.setenv("CATGAN_SOURCES", server.url + "/mirror/")
    run("data", "menu", "--out", "two", "--from", sources)
    assert not server.asked
    shutil.copytree(sources / "maker", sources / "mirror/maker")
    run("data", "menu", "--out", "three")
    assert server.asked[0] == f"/mirror/{ROOT}/a.txt"
    assert held(Path("one")) == held(Path("two")) == held(Path("three")) == MENU


def test_the_listing_gives_the_terms_and_fetches_nothing(run, server):
    assert run("data").count("Only for lunch.") == 2
    menu, transfer = json.loads(run("data", "--json"))
    assert (menu["name"], transfer["name"]) == ("menu", "menu-transfer")
    assert menu["lines"]["train/good.txt"] == 3
    assert menu["url"] == "https://github.com/maker/texts/tree/abc123"
    assert not server.asked


@pytest.mark.parametrize("arguments", [["../menu"], ["--out", "here"], ["--from", "there"]])
def test_a_missing_or_unknown_name_gets_the_choices(run, sources, arguments):
    assert "Choose from: menu, menu-transfer." in run("data", *arguments, code=1)


LAST = SOURCES["parts.json"][0]
FAULTS = {
    "cut": (lambda h: h.answer(LAST[:9], len(LAST)), f"cut short after 9 of {len(LAST)} bytes"),
    "cut with no length": (lambda h: h.answer(LAST[:9]), f"it has 9 of {len(LAST)} bytes"),
    "changed": (lambda h: h.answer(LAST.upper()), "wrong hash"),
    "too long": (lambda h: h.answer(LAST * 2, 10**12), "wrong hash"),
    "gone": (lambda h: h.answer(b"", status=404), "HTTP 404"),
    "hung up": (lambda h: None, "Could not download"),
}


@pytest.mark.parametrize(("fault", "message"), FAULTS.values(), ids=FAULTS)
def test_a_bad_download_is_explained_and_leaves_nothing(run, server, home, fault, message):
    server.fault = fault
    for command in (("data", "menu"), ("inspect", "corpus:menu")):
        error = run(*command, code=1)
        assert message in error
        assert f"{server.url}/{ROOT}/parts.json" in error
    assert not list(Path().iterdir())
    assert not (home / "corpus-cache/menu").exists()
    server.fault = None
    assert held(building.cached("corpus:menu")) == MENU


def test_a_silent_server_is_given_up_on(run, server, monkeypatch):
    monkeypatch.setattr(fetching, "TIMEOUT", 0.5)
    server.fault = lambda handler: handler.rfile.read(1)
    assert "timed out" in run("data", "menu", code=1)


def test_a_folder_of_sources_is_checked_too(run, sources):
    assert "OWNER/REPO/COMMIT/PATH" in run("data", "menu", "--from", sources / ROOT, code=1)
    (sources / ROOT / "parts.json").write_bytes(LAST.upper())
    assert "parts.json has the wrong hash" in run("data", "menu", "--from", sources, code=1)
    assert not list(Path().iterdir())


def test_damaged_line_numbers_and_other_versions_are_refused(run, sources):
    path = manifest.FOLDER / "menu.json"
    np.savez(path.with_suffix(".npz"), **{"train/good.txt": [1, 2, 4]})
    assert "train/good.txt of menu came out wrong" in run("data", "menu", "--from", sources, code=1)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    assert "not a catgan-corpus file of version 1" in run("data", "menu", code=1)


def test_a_full_disk_leaves_nothing(run, server, monkeypatch):
    write = Path.write_bytes

    def until_full(path, content):
        if path.parent.name == "test":
            raise OSError("No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", until_full)
    assert "No space" in run("data", "menu", "--out", "menu", code=1)
    assert not list(Path().iterdir())


def test_an_empty_folder_is_filled_and_a_finished_one_is_left(run, server):
    assert json.loads(run("data", "menu", "--out", ".", "--json"))["built"]
    assert sorted(path.name for path in Path().iterdir()) == ["test", "train", "valid"]
    Path("train/.DS_Store").touch()
    server.asked.clear()
    assert not json.loads(run("data", "menu", "--out", ".", "--json"))["built"]
    assert not server.asked


@pytest.mark.parametrize(
    ("built", "mine"),
    [
        (False, "out"),
        (False, "out/.notes"),
        (True, "out/train/good.txt"),
        (True, "out/train/x.txt"),
    ],
)
def test_a_users_files_are_never_replaced(run, server, built, mine):
    if built:
        run("data", "menu", "--out", "out")
    Path(mine).parent.mkdir(exist_ok=True)
    Path(mine).write_text("my own words\n")
    before, server.asked = held(Path()), []
    assert "was left as it is" in run("data", "menu", "--out", "out", code=1)
    assert held(Path()) == before
    assert not server.asked


def test_files_that_appear_during_the_download_are_kept(run, server):
    def meanwhile(handler):
        Path("notes.txt").write_text("mine")
        handler.answer(LAST)

    server.fault = meanwhile
    assert "was left as it is" in run("data", "menu", "--out", ".", code=1)
    assert held(Path()) == {"notes.txt": b"mine"}


@pytest.mark.parametrize("form", ["{}", "cipher:{},rate=50", "shuffle:{}"])
def test_a_name_loads_as_its_folder_does(run, server, form):
    run("data", "menu")
    named, folder = (load_corpus(form.format(data)) for data in ("Corpus:MENU", "data/menu"))
    for key in ("name", "digest", "train", "valid", "test", "tokenizer"):
        assert getattr(named, key) == getattr(folder, key)
    assert named.arguments[0] == folder.arguments[0].replace("data/menu", "corpus:menu")


@pytest.mark.parametrize("name", CORPORA)
def test_a_name_is_a_transfer_test_as_its_folder_is(run, server, name):
    run("data", name)
    assert load_transfer_test(f"corpus:{name}") == load_transfer_test(f"data/{name}")


def test_a_transfer_test_cannot_be_trained_on(server):
    with pytest.raises(CatGANError, match="corpus:menu-transfer is a test for transfer models"):
        load_corpus("corpus:menu-transfer")


def test_a_name_is_fetched_once_with_its_terms_and_again_if_damaged(server, home, caplog):
    with ThreadPoolExecutor(3) as pool:
        (folder,) = set(pool.map(building.cached, ["corpus:menu"] * 3))
    assert building.cached("corpus:menu") == folder == home / "corpus-cache/menu"
    assert len(server.asked) == len(SOURCES)
    assert caplog.text.count("Only for lunch.") == 1
    (folder / "train/bad.txt").write_text("soup is")
    assert held(building.cached("corpus:menu")) == MENU


def test_a_corpus_that_is_not_built_yet_gets_its_command(run, sources):
    assert "catgan data menu --out data/menu" in run("inspect", "data/menu", code=1)
    assert "catgan data" not in run("inspect", "data/other", code=1)


@pytest.mark.parametrize("name", ["amazon", "clinc", "mr", "news", "yelp", "yelp-transfer"])
def test_a_shipped_manifest_is_pinned_and_complete(name):
    shipped = Manifest.of(name)
    assert len(bytes.fromhex(shipped.commit)) == 20
    assert {s for file in shipped.files.values() for s in file.sources} == set(shipped.sources)
    taken = {}
    for file, numbers in shipped.line_numbers().items():
        assert len(numbers) == shipped.files[file].lines
        assert min(numbers) >= 1
        taken.setdefault(tuple(shipped.files[file].sources), []).extend(numbers)
    assert all(len(numbers) == len(set(numbers)) for numbers in taken.values())


def test_every_shipped_models_corpus_can_be_built_from_small_files():
    made = [checkpoint.manifest for checkpoint in scan(paths.CHECKPOINTS).values()]
    assert {one.corpus for one in made if not one.solves_puzzle} <= set(manifest.names())
    assert sum(path.stat().st_size for path in manifest.FOLDER.iterdir()) < 1_500_000
