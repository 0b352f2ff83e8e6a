import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import catgan
from catgan.models.decoding import request_batching

CALLS = [
    {"n": 3, "temperature": 0.4, "seed": 1},
    {"n": 1, "temperature": 1.4, "seed": 2, "category": "positive"},
    {"n": 2, "temperature": 0.9, "seed": 1},
    {"n": 2, "temperature": 0.9, "seed": 3, "prefix": "the food"},
]


@pytest.fixture
def model():
    return catgan.load("yelp/catgan", "cpu")


def together(model):
    """Every call waits before any is served."""
    with ThreadPoolExecutor(len(CALLS)) as threads, model.batcher._turn:
        results = [threads.submit(list, model.stream(**call, pooled=True)) for call in CALLS]
        while len(model.batcher.waiting) < len(CALLS) and not any(r.done() for r in results):
            time.sleep(0.01)
    return results


def test_waiting_calls_share_a_batch_and_each_gets_its_own_samples(model, monkeypatch):
    batches, draw = [], request_batching.draw
    monkeypatch.setattr(request_batching, "draw", lambda *a: batches.append(len(a[1])) or draw(*a))
    for call, result in zip(CALLS, together(model), strict=True):
        for found, alone in zip(result.result(), model.sample(**call), strict=True):
            assert found.sample["text"] == alone["text"]
            assert found.sample["logprobs"] == pytest.approx(alone["logprobs"], abs=1e-3)
    assert sorted(batches) == [4, 11]
    assert model.batcher.waiting == []


def test_a_failed_batch_fails_one_call_and_the_rest_draw_again(model, monkeypatch):
    attempts = iter([lambda *_: 1 / 0, request_batching.draw, request_batching.draw])
    monkeypatch.setattr(request_batching, "draw", lambda *a: next(attempts)(*a))
    assert sum(result.exception() is not None for result in together(model)) == 1
    assert model.batcher.waiting == []
