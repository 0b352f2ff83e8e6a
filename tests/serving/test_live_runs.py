"""A class shares the one process that trains the Learn tab's runs."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from catgan.serving import live_runs
from catgan.serving.live_runs import LiveRuns, Unavailable
from tests.methods.test_lesson import DEFAULTS


@pytest.fixture(scope="module")
def runs():
    runs = LiveRuns()
    yield runs
    runs.close()


def ask(runs, seeds, first):
    """One visitor for each seed, all at once. A refusal is returned like a reply."""

    async def together():
        asked = (runs.frames(DEFAULTS | {"seed": seed}, first) for seed in seeds)
        return await asyncio.gather(*asked, return_exceptions=True)

    # Playwright may have left an event loop running in this thread.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, together()).result()


def iterations(reply):
    return [frame["iteration"] for frame in reply["frames"]]


def test_thirty_visitors_with_one_seed_share_a_run_that_goes_no_further_than_they_ask(runs):
    ask(runs, [0] * 30, 0)
    replies = ask(runs, [0] * 30, 1)
    assert all(iterations(reply) == [1, 2] and reply["watching"] == 30 for reply in replies)
    ask(runs, [1], 0)
    (late,) = ask(runs, [0], 0)
    assert (iterations(late), late["watching"], late["others"]) == ([0, 1, 2], 0, 0)


def test_thirty_runs_take_turns_and_one_too_many_is_told_to_wait(runs, monkeypatch):
    monkeypatch.setattr(live_runs, "MAX_TRAINING", 30)
    runs._stop_worker()  # So that no turn ends before the last visitor has asked.
    *replies, last = ask(runs, range(100, 131), 0)
    assert all(iterations(reply) == [0] for reply in replies)
    assert len({str(reply["frames"]) for reply in replies}) == 30
    assert isinstance(last, Unavailable)
    assert iterations(*ask(runs, [130], 0)) == [0]


def test_a_run_goes_on_after_its_process_has_died(runs):
    ask(runs, [7], 0)
    runs._worker.kill()
    assert isinstance(*ask(runs, [7], 1), Unavailable)
    assert iterations(*ask(runs, [7], 1)) == [1]
    assert iterations(*ask(runs, [7], 0)) == [0, 1]
