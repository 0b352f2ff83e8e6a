"""Views whose sentences appear word by word, and give way to a visitor's newer choice.

A change of the controls only queues a job, and a second event shows it. So the first never
waits for a slow model, and is free to cancel it when the controls change again.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future
from itertools import count
from typing import Any, Protocol

import gradio as gr

from catgan.errors import CatGANError
from catgan.serving.service import MAX_SAMPLING_JOBS
from catgan.ui import controls
from catgan.ui.address import Address
from catgan.ui.views.markup import parts

_POLL = 0.02
"""Seconds between looks for a lone visitor's first frame."""
_FRAME, _SLOWEST_FRAME = 0.1, 2.0
"""Seconds between a lone visitor's frames, and the most between anyone's."""
_PAUSE_PER_RENDERING = 2
"""A frame that is slow to make, as a screened one is, is followed by a pause that much longer."""
_REMEMBERED = 500
"""How many visitors' views are kept for them to watch."""
_WATCHING: dict[str, Any] = {"concurrency_id": "watching", "concurrency_limit": MAX_SAMPLING_JOBS}


class LiveView(Protocol):
    """A view whose job is still running."""

    @property
    def job(self) -> Future[Any]: ...

    def so_far(self) -> str:
        """The HTML as it stands, or nothing if there is nothing to show yet."""

    def result(self) -> str:
        """Wait for the job, and return the finished HTML."""


class Watchers:
    """Each visitor's latest `LiveView` in one place on the page."""

    def __init__(self) -> None:
        self._views: dict[str, LiveView] = {}
        self._watching = 0

    def cancel(self, visitor: str) -> None:
        if older := self._views.pop(visitor, None):
            older.job.cancel()

    def add(self, visitor: str, view: LiveView) -> None:
        self._views[visitor] = view
        for gone in list(self._views)[:-_REMEMBERED]:  # They left before watching.
            self.cancel(gone)

    async def frames(self, visitor: str) -> AsyncIterator[Any]:
        """Each new state of the visitor's view, and then the finished one as soon as it exists."""
        view, clock = self._views.get(visitor), asyncio.get_running_loop().time
        if view is None:
            yield gr.skip()
            return
        job, ended, shown = view.job, asyncio.wrap_future(view.job), ""
        self._watching += 1
        try:
            while not job.done():
                began = clock()
                frame = await asyncio.to_thread(view.so_far)
                pause = self._pause(_FRAME if frame else _POLL, clock() - began)
                if frame not in ("", shown) and not job.cancelled():
                    yield (shown := frame)
                await asyncio.wait([ended], timeout=pause)
            last = "" if job.cancelled() else await asyncio.to_thread(view.result)
            # Gradio sends the last frame twice, and an old one would cover the newer view.
            yield last if self._views.get(visitor) is view else gr.skip()
        finally:
            self._watching -= 1
            job.cancel()
            ended.cancel()  # Or asyncio would log a failure that `result` has dealt with.
            if self._views.get(visitor) is view:
                self._views.pop(visitor, None)

    def _pause(self, alone: float, rendering: float) -> float:
        """Seconds until the next look at a view, given the pause of a visitor who is `alone`.

        Every look takes Python's lock from other requests. A crowd's sentences also grow more
        slowly, so the pause grows with the square of its size.
        """
        pause = max(alone * self._watching**2, _PAUSE_PER_RENDERING * rendering)
        return min(pause, _SLOWEST_FRAME)


def follow(
    address: Address,
    view: Callable[..., Sequence[Any]],
    keys: Sequence[str],
    outputs: Sequence[Any],
    *triggers: Any,
    starting: dict[str, Any] = controls.SAMPLING,
    watching: dict[str, Any] = _WATCHING,
) -> None:
    """`Address.follow`, for a view whose first result is HTML or a `LiveView`."""
    watchers, tickets = Watchers(), count(1)
    ticket = gr.Number(0, visible="hidden")

    def begin(request: gr.Request, *values: Any) -> list[Any]:
        visitor = str(request.session_hash)
        watchers.cancel(visitor)
        try:
            first, *others = view(*values)
        except CatGANError as error:
            return [parts.notice(str(error)), *[gr.skip()] * len(outputs)]
        if isinstance(first, str):
            return [first, *others, gr.skip()]
        watchers.add(visitor, first)
        return [gr.skip(), *others, next(tickets)]

    async def watch(request: gr.Request) -> AsyncIterator[Any]:
        async for frame in watchers.frames(str(request.session_hash)):
            yield frame

    inputs = [address.components[key] for key in keys]
    changes = [*(component.change for component in inputs), address.select, *triggers]
    gr.on(changes, begin, inputs, [*outputs, ticket], **controls.EVENT | starting)
    ticket.change(watch, None, outputs[0], **controls.EVENT | watching)
