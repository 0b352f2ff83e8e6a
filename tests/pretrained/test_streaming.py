"""A pretrained model in the work queue, a step at a time."""

import threading

import pytest

from catgan.models.decoding.subword_batch import SubwordBatch
from catgan.models.text_generator import SamplingOptions
from catgan.serving.sampling import SamplingJob
from catgan.serving.work_queue import WorkQueue


@pytest.fixture
def steps(monkeypatch):
    """A batch takes a step for each `release`, and `sizes` are the rows that it worked on."""
    gate, step = threading.Semaphore(0), SubwordBatch.step
    gate.sizes, gate.arrived = [], threading.Semaphore(0)

    def gated(batch):
        gate.arrived.release()
        assert gate.acquire(timeout=30)
        gate.sizes.append(len(batch.rows))
        step(batch)

    monkeypatch.setattr(SubwordBatch, "step", gated)
    yield gate
    gate.release(1000)
    until_idle()


def until_idle():
    for thread in threading.enumerate():
        if thread.name == "work queue":
            thread.join()


@pytest.fixture
def begin(model):
    queue = WorkQueue(20, "It is busy.")

    def begin(n, options):
        queue.submit(job := SamplingJob(model, None, n, options))
        return job

    return begin


def test_a_job_shows_its_first_words_and_can_be_cancelled(begin, steps):
    job = begin(2, SamplingOptions(0.3, 0))
    assert job.so_far() == []
    steps.release(2)
    for _ in range(3):
        assert steps.arrived.acquire(timeout=30)
    begun = [sentence.sample["text"] for sentence in job.so_far()]
    assert len(begun) == 4
    assert all(3 <= len(text) <= 9 for text in begun)
    job.cancel()
    steps.release(100)
    until_idle()
    assert len(steps.sizes) == 3


def test_waiting_visitors_share_a_batch_and_get_their_own_sentences(model, begin, steps):
    first = begin(1, SamplingOptions(1.0, 0))
    assert steps.arrived.acquire(timeout=30)
    asked = [
        SamplingOptions(0.5, 1),
        SamplingOptions(1.4, 2),
        SamplingOptions(1.0, 3, "Our"),
        SamplingOptions(1.0, 4),
    ]
    *jobs, gone = (begin(3, options) for options in asked)
    gone.cancel()
    steps.release(1000)
    results = [[sentence.tokens for sentence in job.result()] for job in (first, *jobs)]
    assert steps.sizes[:2] == [2, 14]
    for options, result in zip(asked, results[1:], strict=False):
        assert result == [
            sentence.sample["tokens"] for sentence in model.generate(None, 3, options)
        ]
