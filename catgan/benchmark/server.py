"""The page in a process of its own, on loopback, with a data folder that is thrown away."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
import numpy as np

from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue


def percentiles(seconds: list[float], name: str) -> dict[str, float]:
    median, tail = np.percentile(seconds, [50, 95]) * 1000
    return {f"{name}_median_ms": round(median), f"{name}_p95_ms": round(tail)}


class Server:
    def __init__(self, home: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.home = home
        self.client = httpx2.Client(
            base_url=f"http://127.0.0.1:{self.port}",
            timeout=60,
            limits=httpx2.Limits(),
            trust_env=False,
        )
        self.start()

    def start(self) -> None:
        """Return once the page's first samples, which are part of its configuration, are served."""
        # Simulated ratings must never reach a real store or mirror.
        variables = os.environ | {"CATGAN_HOME": str(self.home), "CATGAN_MIRROR": ""}
        command = ["-m", "catgan", "serve", "--host=127.0.0.1", f"--port={self.port}", "--no-fetch"]
        self.process = subprocess.Popen(
            [sys.executable, *command],
            env=variables | {"GRADIO_SHARE": "false"},
            stdout=subprocess.DEVNULL,
        )
        while self.process.poll() is None:
            with suppress(httpx2.TransportError):
                self.config = self.client.get("/config").json()
                return
            time.sleep(0.1)
        raise CatGANError("The page did not start.")

    def settle(self) -> None:
        """Wait for the pretrained models that are loading, so that they slow nothing down."""
        for event in self.events("base"):
            list(self.send("early visitor", event, []))
        for name in Catalogue().bases():
            self.slide("early visitor", name, 1.0, 0)
            list(self.send("early visitor", self.events("tempered")[1], []))

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def megabytes(self) -> int:
        return int(subprocess.check_output(["ps", "-o", "rss=", str(self.process.pid)])) >> 10

    def slide(self, visitor: str, model: str, temperature: float, seed: int) -> str:
        """Send what the Temperature tab's slider sends, and return the sentences' HTML."""
        values = [model, temperature, "", seed, "positive", "The food was"]
        *_, last = self.send(visitor, self.events("tempered")[0], values)
        return last[0]

    def events(self, elem_id: str) -> list[int]:
        """Those that write to a component, in the order in which the page made them."""
        parts, events = self.config["components"], self.config["dependencies"]
        shown = next(part["id"] for part in parts if part["props"].get("elem_id") == elem_id)
        return [event["id"] for event in events if shown in event["outputs"]]

    def send(self, visitor: str, event: int, values: list[Any]) -> Iterator[list[Any]]:
        """An event's outputs as they arrive. Those between the first and last are differences."""
        asked = {"data": values, "fn_index": event, "session_hash": visitor}
        self.client.post("/gradio_api/queue/join", json=asked).raise_for_status()
        address = f"/gradio_api/queue/data?session_hash={visitor}"
        with self.client.stream("GET", address) as response:
            for line in response.iter_lines():
                if (ended := '"process_completed"' in line) or '"process_generating"' in line:
                    yield json.loads(line.removeprefix("data:"))["output"]["data"]
                if ended:
                    return
        raise CatGANError("The page did not answer.")


@contextmanager
def serving() -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as home:
        server = Server(Path(home))
        try:
            yield server
        finally:
            server.kill()
            server.client.close()
