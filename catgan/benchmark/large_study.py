"""A large study of random answers: its report, restoring it from a slow mirror, and dealing."""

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

import numpy as np
import pandas as pd

from catgan import hub
from catgan.benchmark.measuring import Figures, percentiles, seconds, time_command
from catgan.study import create, mirror, packs
from catgan.study.design import CHECK, Item, Study
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Record, Store

_LATENCY = 0.15
"""Seconds that the mirror takes to answer."""


def _study(size: int) -> Study:
    items = [
        Item(id="", model=str(n % 5), category=str(n % 2), text=f"This is sentence number {n}.")
        for n in range(size)
    ]
    return create.create("large", {}, count=create.MAX_PER_CATEGORY, outside=items)


def _records(study: Study, rounds: int) -> Iterator[Record]:
    yield Record.new("study", study.id, content=study.as_json())._replace(id=study.id)
    rng, checks = random.Random(0), sorted(study.checks)
    keys = [key for cell in study.cells.values() for key in cell]
    for number in range(rounds):
        rater, dealt = f"{number:016x}", rng.sample(keys, 20) + rng.sample(checks, 2)
        yield Record.new("round", study.id, rater, items=dealt, participant="", code=rater)
        for key in dealt:
            score = 1 if study.twins[key][0].model == CHECK else rng.randint(1, 5)
            yield Record.new("answer", study.id, rater, item=key, scores=[score], browser="0" * 8)


def _mirror_files(records: list[Record]) -> dict[str, bytes]:
    """The records as a mirror's files, in the layout that has most files to download."""
    large = packs.SMALL // len(json.dumps(records[-1]._asdict())) + 1
    merged = max(0, len(records) - mirror.SMALL_FILES)
    cuts = [*range(0, merged, large), *range(merged, len(records) + 1)]
    packed = (pack for start, end in pairwise(cuts) for pack in packs.pack(records[start:end]))
    return {pack.name: pack.content for pack in packed}


@contextmanager
def _slow_hub(files: dict[str, bytes]) -> Iterator[str]:
    """Serve the files on loopback as the Hub would, with a delay, and give the address."""
    listing = [{"type": "file", "path": n, "size": len(c), "oid": ""} for n, c in files.items()]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(_LATENCY)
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


def _time_report(items: int, path: Path) -> float:
    """`study report --ratings`, on five ratings of each item by 1,000 raters in teams of five."""
    rng, item = np.random.default_rng(0), np.arange(5 * items) // 5
    rater = np.repeat(rng.integers(0, 200, items), 5) * 5 + np.arange(5 * items) % 5
    columns = {"rater": rater, "item": item, "model": item % 10, "category": item // 10 % 2}
    pd.DataFrame(columns | {"score": rng.integers(1, 6, len(item))}).to_csv(path, index=False)
    return time_command("study", "report", "--ratings", path)[0]


def report(items: int = 20_000) -> Figures:
    """Time a report, a restore and dealing rounds, with five ratings of each item on average."""
    study = _study(items)
    files = _mirror_files(list(_records(study, rounds=items // 4)))
    with tempfile.TemporaryDirectory() as folder, _slow_hub(files) as endpoint:
        report_seconds = _time_report(items, Path(folder, "ratings.csv"))
        store, began = Store(Path(folder)), time.perf_counter()
        backup = mirror.HubMirror(store, "simulated/ratings", hub.client("none", endpoint))
        sessions = Sessions(Registry(store), backup)
        backup.pull()
        sessions.warm_up()
        restore_seconds = time.perf_counter() - began
        requests = ({"study": study.id, "token": f"{number:016}"} for number in range(100))
        return {
            "seconds": report_seconds,
            "answers": store.count(study.id),
            "mirror_files": len(files),
            "restore_s": restore_seconds,
            **percentiles("begin", [seconds(sessions.handle, "begin", r) for r in requests]),
        }
