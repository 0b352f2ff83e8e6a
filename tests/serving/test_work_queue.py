"""Turns, cancelling and shared batches."""

import threading

import pytest

import catgan
from catgan.errors import CatGANError
from catgan.models import generator_model
from catgan.models.text_generator import SamplingOptions
from catgan.serving.sampling import SamplingJob
from catgan.serving.work_queue import SteppedJob, WorkQueue


@pytest.fixture
def queue():
    """A queue whose first job holds up the others until `queue.go()`."""
    queue, going = WorkQueue(5, "It is busy."), threading.Event()

    def blocking():
        assert going.wait(30)
        yield

    queue.submit(SteppedJob(blocking()))
    queue.go = going.set
    yield queue
    going.set()


def submitted(queue, *jobs):
    for job in jobs:
        queue.submit(job)
    return jobs


def job(name, turns, log):
    """It records its name in each turn, and returns it in capitals."""

    def steps():
        for _ in range(turns):
            log.append(name)
            yield
        return name.upper()

    return SteppedJob(steps())


def test_a_long_job_takes_turns_with_a_short_one(queue):
    log = []
    long, short = submitted(queue, job("long", 3, log), job("short", 1, log))
    queue.go()
    assert (long.result(30), short.result(30)) == ("LONG", "SHORT")
    assert log == ["long", "short", "long", "long"]


def test_a_full_queue_refuses_until_a_job_is_cancelled(queue):
    log = []
    older, *_ = submitted(queue, *(job(name, 1, log) for name in "wxyz"))
    newer = job("new", 1, log)
    with pytest.raises(CatGANError, match="It is busy"):
        queue.submit(newer)
    older.cancel()
    queue.submit(newer)
    queue.go()
    newer.result(30)
    assert log == ["x", "y", "z", "new"]


@pytest.fixture(scope="module")
def model():
    return catgan.load("yelp/catgan", "cpu")


CALLS = [
    (None, 3, SamplingOptions(0.4, 1)),
    ("positive", 1, SamplingOptions(1.4, 2)),
    (None, 2, SamplingOptions(0.9, 1)),
    (None, 2, SamplingOptions(0.9, 3, "the food")),
]


def test_waiting_jobs_share_a_batch_and_each_gets_its_own_samples(queue, model, monkeypatch):
    sizes, draw = [], generator_model.draw

    def counting(network, categories, *others, **options):
        sizes.append(len(categories))
        return draw(network, categories, *others, **options)

    monkeypatch.setattr(generator_model, "draw", counting)
    jobs = submitted(queue, *(SamplingJob(model, *call) for call in CALLS))
    queue.go()
    for call, job in zip(CALLS, jobs, strict=True):
        for shared, alone in zip(job.samples(), model.generate(*call), strict=True):
            logprobs = pytest.approx(alone.sample["logprobs"], abs=1e-3)
            assert shared.sample == alone.sample | {"logprobs": logprobs}
    assert sizes == [11, 4]


def test_a_job_larger_than_a_batch_gets_all_its_samples_in_order(queue, model, monkeypatch):
    monkeypatch.setattr(generator_model, "_SHARED_BATCH", 4)
    (job,) = submitted(queue, SamplingJob(model, None, 5, SamplingOptions(1.0, 0)))
    queue.go()
    assert [(s.sample["category"], s.sample["text"]) for s in job.samples()] == [
        (s["category"], s["text"]) for s in model.sample(None, 5, 1.0, 0)
    ]


def test_a_failed_batch_fails_one_job_and_the_others_go_on(queue, model, monkeypatch):
    attempts = iter([lambda *_, **__: 1 / 0, generator_model.draw, generator_model.draw])
    monkeypatch.setattr(generator_model, "draw", lambda *a, **k: next(attempts)(*a, **k))
    first, *others = submitted(queue, *(SamplingJob(model, *call) for call in CALLS))
    queue.go()
    assert isinstance(first.exception(30), ZeroDivisionError)
    assert [len(job.result(30)) for job in others] == [1, 4, 4]
