"""The page in a process of its own on loopback, and the requests that a browser makes of it."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2

from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.ui.access import KEY_FILE
from catgan.ui.gate import OWNERS_PATH

SMALL_MODEL = "yelp/catgan"


class Server:
    def __init__(self, home: Path, models: Sequence[str] = ()) -> None:
        """`models` are offered besides the shipped ones.

        The client is the owner's browser, whose text is not screened and so can be checked.
        """
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.home, self.models, self.catalogue = home, models, Catalogue()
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
        variables = {"CATGAN_HOME": str(self.home), "CATGAN_MIRROR": "", "GRADIO_SHARE": "false"}
        command = ["-m", "catgan", "serve", "--host=127.0.0.1", f"--port={self.port}", "--no-fetch"]
        began = time.perf_counter()
        self.process = subprocess.Popen(
            [sys.executable, *command, *self.models],
            env=os.environ | variables,
            stdout=subprocess.DEVNULL,
        )
        while self.process.poll() is None:
            with suppress(httpx2.TransportError):
                self.client.get("/config")
                self.start_seconds = time.perf_counter() - began
                self.client.get(OWNERS_PATH + (self.home / KEY_FILE).read_text("ascii"))
                self.config = self.client.get("/config").json()
                return
            time.sleep(0.1)
        raise CatGANError("The page did not start.")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def megabytes(self) -> int:
        return int(subprocess.check_output(["ps", "-o", "rss=", str(self.process.pid)])) >> 10

    def wait_for_adapters(self) -> None:
        """Wait for the pretrained models that are loading, so that they slow nothing down."""
        for event in self._events("base"):
            list(self._send("early", event, []))
        for name in self._adapters():
            self.slide("early", name, 1.0, 0)
            list(self._send("early", self._events("tempered")[1], []))

    def use_every_adapter(self) -> None:
        self.wait_for_adapters()
        for name in self._adapters():
            self.generate("early", name, 1)

    def use_every_small_rewriter(self, corpus: str) -> None:
        """Load the small rewriters, with a text that is too long for a pretrained one."""
        list(self._send("early", self._events("rewrites")[0], [corpus, "bad " * 200, "", True]))

    def slide(self, visitor: str, model: str, temperature: float, seed: int) -> str:
        """Move the Temperature tab's slider, and return the sentences' HTML."""
        values = [model, temperature, "", seed, "positive", "The food was"]
        *_, outputs = self._send(visitor, self._events("tempered")[0], values)
        return outputs[0]

    def generate(self, visitor: str, adapter: str, seed: int) -> tuple[float, float]:
        """Seconds from a change on the Generate tab to the adapter's first and last words.

        `seed` must not be 0, because the page keeps those sentences and would not write them again.
        """
        defaults = self.catalogue.defaults(adapter)
        values = [adapter, 5, defaults.temperature, seed, "", f"min_p={defaults.min_p}"]
        values.append(self.catalogue.drafts(adapter))
        return self._watch(visitor, "samples", values, ending="Download CSV")

    def rewrite(self, visitor: str, corpus: str, text: str) -> tuple[float, float]:
        """Seconds from typing on the Transfer tab to the small models' cards, and to all cards."""
        return self._watch(visitor, "rewrites", [corpus, text, "", False], ending="<")

    def _adapters(self) -> list[str]:
        """The names of the adapters whose base is on this machine."""
        return [name for name, base in self.catalogue.bases().items() if base.folder()]

    def _watch(
        self, visitor: str, elem_id: str, values: list[Any], ending: str
    ) -> tuple[float, float]:
        """Seconds to the first and last frames of a streamed view. The last must hold `ending`."""
        (begin, stream, *_), began = self._events(elem_id), time.perf_counter()
        list(self._send(visitor, begin, values))
        frames = [(time.perf_counter() - began, data) for data in self._send(visitor, stream, [])]
        if ending not in str(frames[-1][1]):
            raise CatGANError(f"The page did not show the pretrained {elem_id} of {values[0]}.")
        return frames[0][0], frames[-1][0]

    def _events(self, elem_id: str) -> list[int]:
        """The events that write to a component, in the order in which the page made them."""
        components, events = self.config["components"], self.config["dependencies"]
        target = next(c["id"] for c in components if c["props"].get("elem_id") == elem_id)
        return [event["id"] for event in events if target in event["outputs"]]

    def _send(self, visitor: str, event: int, values: list[Any]) -> Iterator[list[Any]]:
        """An event's outputs as they arrive. Those between the first and last are differences."""
        request = {"data": values, "fn_index": event, "session_hash": visitor}
        self.client.post("/gradio_api/queue/join", json=request).raise_for_status()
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
    """A server with a data folder that is thrown away."""
    with tempfile.TemporaryDirectory() as home:
        server = Server(Path(home))
        try:
            yield server
        finally:
            server.kill()
            server.client.close()
