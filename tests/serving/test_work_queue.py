"""Turns, cancelling and shared batches."""

import threading
from types import SimpleNamespace

import pytest

import catgan
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError
from catgan.models import generator_model
from catgan.models.text_generator import Sampling
from catgan.serving.rewriting import by_sentence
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


class Shouter:
    """A rewriter that records what it is asked."""

    manifest = SimpleNamespace(tokenizer=Tokenizer())

    def __init__(self):
        self.asked = []

    def transfer(self, text, target, source=None):
        self.asked.append(text)
        notes = ["No."] if "b" in text else []
        return [{"source": text, "text": text.upper(), "tokens": [], "notes": notes}]


def test_a_long_text_takes_turns_with_a_short_one(queue):
    model = Shouter()
    texts = ("Cold soup. 😖 Warm beer!\nNo cake.", "Dull view.")
    long, _ = submitted(queue, *(SteppedJob(by_sentence(model, text, "loud")) for text in texts))
    queue.go()
    first, second = long.result(30)
    assert model.asked == ["Cold soup.", "Dull view.", "Warm beer!", "No cake."]
    assert (first["text"], second["text"]) == ("COLD SOUP. 😖 WARM BEER!", "NO CAKE.")
    assert first["notes"] == ["Sentence 2: No."]


def test_a_full_queue_refuses_until_a_job_is_cancelled(queue):
    model = Shouter()
    older, *_ = submitted(queue, *(SteppedJob(by_sentence(model, t, "loud")) for t in "wxyz"))
    newer = SteppedJob(by_sentence(model, "new", "loud"))
    with pytest.raises(CatGANError, match="It is busy"):
        queue.submit(newer)
    older.cancel()
    queue.submit(newer)
    queue.go()
    newer.result(30)
    assert model.asked == ["x", "y", "z", "new"]


@pytest.fixture(scope="module")
def model():
    return catgan.load("yelp/catgan", "cpu")


CALLS = [
    (None, 3, Sampling(0.4, 1)),
    ("positive", 1, Sampling(1.4, 2)),
    (None, 2, Sampling(0.9, 1)),
    (None, 2, Sampling(0.9, 3, "the food")),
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
    (job,) = submitted(queue, SamplingJob(model, None, 5, Sampling(1.0, 0)))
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
