"""What a visitor who watches a slow model is sent."""

import asyncio
from concurrent.futures import Future
from types import SimpleNamespace

from catgan.ui import streaming


def watched(states):
    """The frames of a view that goes through these states, and ends as the last is drawn."""
    job, states, watchers = Future(), list(states), streaming.Watchers()

    def so_far():
        if len(states) == 1:
            job.set_result("finished")
        return states.pop(0)

    async def watch():
        watchers.add("visitor", SimpleNamespace(job=job, so_far=so_far, result=job.result))
        return [frame async for frame in watchers.frames("visitor")]

    return asyncio.run(asyncio.wait_for(watch(), 60))


def test_only_a_new_state_is_sent():
    assert watched(["", "a", "a", "a b"]) == ["a", "a b", "finished"]


def test_the_finished_view_does_not_wait_for_the_pause_between_frames(monkeypatch):
    monkeypatch.setattr(streaming.Watchers, "_pause", lambda *_: 3600)
    assert watched(["a"]) == ["a", "finished"]
