"""A study with 100,000 random answers: restoring it from a slow mirror, and dealing a round."""

import json
import random
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

from catgan import hub
from catgan.benchmark.server import percentiles
from catgan.study import create, mirror, packs
from catgan.study.design import CHECK, Item, Study
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Record, Store

ITEMS, ROUNDS, LATENCY = 20_000, 5000, 0.15


def _study() -> Study:
    items = [
        Item(id="", model=str(n % 5), category=str(n % 2), text=f"This is sentence number {n}.")
        for n in range(ITEMS)
    ]
    return create.create("large", {}, count=create.MAX_PER_CATEGORY, outside=items)


def _records(study: Study) -> Iterator[Record]:
    yield Record.new("study", study.id, content=study.as_json())._replace(id=study.id)
    rng, checks = random.Random(0), sorted(study.checks)
    keys = [key for own in study.cells.values() for key in own]
    for number in range(ROUNDS):
        rater, dealt = f"{number:016x}", rng.sample(keys, 20) + rng.sample(checks, 2)
        yield Record.new("round", study.id, rater, items=dealt, participant="", code=rater)
        for key in dealt:
            score = 1 if study.twins[key][0].model == CHECK else rng.randint(1, 5)
            yield Record.new("answer", study.id, rater, item=key, scores=[score], browser="0" * 8)


def _files(records: list[Record]) -> dict[str, bytes]:
    """At their worst: each merged file barely counts as large, and a merge is about to be due."""
    large = packs.SMALL // len(json.dumps(records[-1]._asdict())) + 1
    cuts = [*range(0, len(records) - mirror.SMALL_FILES, large)]
    cuts += range(len(records) - mirror.SMALL_FILES, len(records) + 1)
    found = (pack for start, end in pairwise(cuts) for pack in packs.pack(records[start:end]))
    return {pack.name: pack.content for pack in found}


@contextmanager
def _slow_hub(files: dict[str, bytes]) -> Iterator[str]:
    """Serves a listing and downloads on loopback."""
    listing = [{"type": "file", "path": n, "size": len(c), "oid": ""} for n, c in files.items()]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(LATENCY)
            name = unquote(urlsplit(self.path).path).partition("/resolve/main/")[2]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(files[name] if name else json.dumps(listing).encode())

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def run() -> dict[str, float]:
    study = _study()
    files = _files(list(_records(study)))
    with tempfile.TemporaryDirectory() as folder, _slow_hub(files) as endpoint:
        store, began = Store(Path(folder)), time.perf_counter()
        backup = mirror.HubMirror(store, "simulated/ratings", hub.client("none", endpoint))
        sessions = Sessions(Registry(store), backup)
        backup.pull()
        sessions.warm_up()
        found = {"answers": store.count(study.id), "mirror_files": len(files)}
        restored, seconds = round(time.perf_counter() - began, 1), []
        for number in range(100):
            began = time.perf_counter()
            sessions.handle("begin", {"study": study.id, "token": f"{number:016}"})
            seconds.append(time.perf_counter() - began)
    return {**found, "restore_s": restored, **percentiles(seconds, "begin")}
