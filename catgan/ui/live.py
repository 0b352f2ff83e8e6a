"""Views whose sentences appear word by word, and give way to a visitor's newer choice.

A change of the controls only starts the writing, and a second event shows it. So the first never
waits for a slow model, and is free to cancel it when the controls change again.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from itertools import count
from typing import Any, Protocol

import gradio as gr

from catgan.errors import CatGANError
from catgan.models.decoding.background import MAX_WAITING
from catgan.ui import controls
from catgan.ui.views import markup

_POLL, _FRAME, _SLOWEST_FRAME = 0.02, 0.1, 1.0
"""Seconds. Each visitor's frames come less often when many are watching."""
_REMEMBERED = 500
_WATCHING: dict[str, Any] = {"concurrency_id": "watching", "concurrency_limit": MAX_WAITING}


class Work(Protocol):
    @property
    def done(self) -> threading.Event: ...

    @property
    def cancelled(self) -> bool: ...

    def cancel(self) -> None: ...


class Writing(Protocol):
    """A view that is still being made."""

    @property
    def draft(self) -> Work: ...

    def so_far(self) -> str: ...

    def result(self) -> str: ...


class Watchers:
    """What is being written for each visitor of one view."""

    def __init__(self) -> None:
        self._writing: dict[str, Writing] = {}
        self._watching = 0

    def cancel(self, visitor: str) -> None:
        if older := self._writing.pop(visitor, None):
            older.draft.cancel()

    def add(self, visitor: str, writing: Writing) -> None:
        self._writing[visitor] = writing
        for gone in list(self._writing)[:-_REMEMBERED]:  # They left before watching.
            self.cancel(gone)

    async def frames(self, visitor: str) -> AsyncIterator[Any]:
        writing, clock = self._writing.get(visitor), asyncio.get_running_loop().time
        if writing is None:
            yield gr.skip()
            return
        draft, due = writing.draft, 0.0
        self._watching += 1
        try:
            while not (draft.done.is_set() or draft.cancelled):
                if clock() >= due and (frame := writing.so_far()):
                    due = clock() + min(_FRAME * self._watching, _SLOWEST_FRAME)
                    yield frame
                await asyncio.sleep(_POLL)
            last = "" if draft.cancelled else await asyncio.to_thread(writing.result)
            # Gradio sends the last frame twice, and an old one would cover the newer view.
            yield gr.skip() if draft.cancelled else last
        finally:
            self._watching -= 1
            draft.cancel()
            if self._writing.get(visitor) is writing:
                self._writing.pop(visitor, None)


def follow(
    view: Callable[..., Sequence[Any]],
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    *triggers: Any,
    starting: dict[str, Any] = controls.SAMPLING,
    watching: dict[str, Any] = _WATCHING,
) -> None:
    """`controls.follow`, for a view whose first result is HTML or a `Writing`."""
    watchers, tickets = Watchers(), count(1)
    ticket = gr.Number(0, visible="hidden")

    def begin(request: gr.Request, *values: Any) -> list[Any]:
        visitor = str(request.session_hash)
        watchers.cancel(visitor)
        try:
            first, *others = view(*values)
        except CatGANError as error:
            return [markup.notice(str(error)), *[gr.skip()] * len(outputs)]
        if isinstance(first, str):
            return [first, *others, gr.skip()]
        watchers.add(visitor, first)
        return [gr.skip(), *others, next(tickets)]

    async def watch(request: gr.Request) -> AsyncIterator[Any]:
        async for frame in watchers.frames(str(request.session_hash)):
            yield frame

    changes = [*(control.change for control in inputs), *triggers]
    gr.on(changes, begin, list(inputs), [*outputs, ticket], **controls.EVENT | starting)
    ticket.change(watch, None, outputs[0], **controls.EVENT | watching)
