import json
import threading
import time
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

import pytest

from catgan.data.text.detokenize import render
from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.serving import deck
from catgan.serving.game import GAME, GUESS, Game, fooling_rates
from catgan.study.design import Item, Study
from catgan.study.mirror import HubMirror, Mirror
from catgan.study.owner import Owner
from catgan.study.registry import Registry
from catgan.study.sessions import NotReady, Sessions
from catgan.study.store import Record, Store
from tests import real_reviews
from tests.real_reviews import MARK, side_of_person

SMALL = ["yelp/catgan", "yelp/mle", "yelp/fluent"]


@pytest.fixture(scope="module")
def catalogue():
    return Catalogue(is_owners=False)


@pytest.fixture
def game(catalogue, home, monkeypatch):
    monkeypatch.setattr(deck, "MODELS", SMALL)
    monkeypatch.setattr(deck, "_SAMPLES", 16)
    monkeypatch.setattr(deck, "DISCRIMINATOR", "yelp/mle")
    sessions = Sessions(Registry(Store(home)), Mirror())
    sessions.requests.most = 10**6
    game = Game(catalogue, sessions, str)
    real_reviews.install(game)
    return game


def until(attempt):
    for _ in range(3000):
        with suppress(NotReady):
            if result := attempt():
                return result
        time.sleep(0.02)
    raise AssertionError("It never happened.")


def stocked(game):
    def of_every_model():
        pairs = game.deck.available(set())
        return len({pair.model for pair in pairs}) == len(SMALL) and pairs

    return until(of_every_model)


def ask(game, action, player=0, **values):
    return game.handle(action, {"token": f"{player:016}", **values})["rounds"]


def open_round(game, player=0):
    return until(lambda: [r for r in ask(game, "view", player) if "real" not in r])[0]


def play(game, player=0, right=lambda place: True, rounds=10):
    for place in range(rounds):
        question = open_round(game, player)
        assert set(question) == {"handle", "category", "texts"}
        side = side_of_person(question["texts"]) ^ (not right(place))
        played = ask(game, "answer", player, item=question["handle"], side=side)
    return played


def test_a_game_is_blind_balanced_and_alike_on_both_sides(game, catalogue):
    stocked(game)
    rounds = play(game, right=lambda place: place < 7)
    assert [r["chosen"] == r["real"] for r in rounds] == [True] * 7 + [False] * 3
    assert sorted(Counter(r["model"] for r in rounds).values()) == [3, 3, 4]
    assert not any(r["chances"] for r in rounds)
    checkpoint = catalogue.checkpoints["yelp/mle"]
    tokenizer = checkpoint.manifest.tokenizer
    for texts in (r["texts"] for r in rounds):
        rows = list(map(tokenizer.tokenize, texts))
        assert texts == [render(row, tokenizer) for row in rows]
        assert "[number]" not in "".join(texts)
    assert len(ask(game, "view")) == 10
    assert len(ask(game, "begin")) == 1
    rounds += play(game) + play(game, player=1)
    assert len({text for r in rounds[:20] for text in r["texts"]}) == 40
    assert {r["real"] for r in rounds} == {0, 1}


def test_a_sample_meets_a_real_sentence_as_long_unless_a_person_wrote_it(game, monkeypatch):
    samples = [
        {"tokens": text.split(), "copied": text.startswith("copied"), "category": "positive"}
        for text in (
            "the soup was lovely .",
            "copied from training text .",
            "it cost _num_ dollars .",
            "held out as well .",
            "i hate this fucking shit",
            "no real sentence is as long as this .",
            "its partner is abusive .  too",
        )
    ]
    job = SimpleNamespace(samples=lambda: [SimpleNamespace(sample=row) for row in samples])
    monkeypatch.setattr(game.deck.service, "sample", lambda *_: job)
    real = {
        ("positive", 5): ["held out as well .".split()],
        ("negative", 5): ["not of that category .".split()],
        ("positive", 6): ["fuck you , you stupid bitch".split()],
    }
    (pair,) = game.deck._write("yelp/mle", real)
    assert (pair.generated, pair.real) == ("The soup was lovely.", "Held out as well.")


def test_no_sentence_of_a_study_is_dealt_even_if_the_study_is_new(game):
    play(game, rounds=1)
    pairs = stocked(game)
    texts = [(pair.generated, pair.real)[number % 2] for number, pair in enumerate(pairs)]
    items = [
        Item(model="m", category="c", **{"text": "x", field: text.upper().replace(".", " !")})
        for text, field in zip(texts, ["text", "other_text", "source"] * len(texts), strict=False)
    ]
    values = {"instructions": "", "questions": (), "raters": 1, "provenance": {}}
    game.sessions.registry.add(Study(name="new", kind="generation", items=items, **values))
    shown = {text for r in play(game, player=1) for text in r["texts"]}
    assert len(shown) == 20
    assert shown.isdisjoint(texts)


def test_a_pair_that_was_dealt_often_gives_way_to_new_ones(game, monkeypatch):
    monkeypatch.setattr(deck, "MOST_DEALS", 1)
    monkeypatch.setattr(deck, "MODELS", SMALL[:1])
    monkeypatch.setattr(deck, "_SAMPLES", 4)
    assert len({frozenset(open_round(game, player)["texts"]) for player in range(12)}) == 12


def test_only_the_first_answer_to_the_open_round_counts(game):
    question = open_round(game)
    assert open_round(game) == question == ask(game, "begin")[0]
    assert ask(game, "answer", item="another", side=0) == [question]
    with pytest.raises(CatGANError, match="0 or 1"):
        ask(game, "answer", item=question["handle"], side=True)
    for side in (1, 0):
        assert ask(game, "answer", item=question["handle"], side=side)[0]["chosen"] == 1
    assert len(game.sessions.store.records(GUESS)) == 1


def test_the_truth_does_not_wait_for_the_discriminator(game, catalogue, monkeypatch):
    may_answer, threads = threading.Event(), set()

    def verdicts(texts, categories):
        threads.add(threading.current_thread().name)
        may_answer.wait(60)
        return [SimpleNamespace(real=0.9 if MARK in text.lower() else 0.2) for text in texts]

    stand_in = SimpleNamespace(verdicts=verdicts)
    monkeypatch.setattr(catalogue.generator("yelp/mle"), "discriminator", stand_in)
    first = play(game, rounds=1)[0]
    assert (first["judging"], first["chances"]) == (True, None)
    may_answer.set()
    chances = until(lambda: ask(game, "view")[0]["chances"])
    assert (chances[first["real"]], chances[1 - first["real"]]) == (0.9, 0.2)
    assert threads == {"work queue"}


def test_answers_are_backed_up_without_text_and_reach_no_study(game, catalogue, home, hub):
    rounds, store = play(game), game.sessions.store
    HubMirror(store, "someone/ratings").sync()
    owner = Owner(home / "elsewhere", "someone/ratings")
    assert fooling_rates(owner.store, catalogue) == fooling_rates(store, catalogue) != {}
    assert owner.registry.ids() == owner.registry.shipped
    assert not any(owner.describe(owner.registry.get(s))["answers"] for s in owner.registry.ids())
    stored = json.dumps(owner.store.records(GUESS))
    assert not any(text in stored for r in rounds for text in r["texts"])


def test_the_rates_are_of_todays_weights_and_need_two_visitors_for_an_interval(catalogue, home):
    def guess(model, rater, item, fooled, weights=None):
        weights = weights or catalogue.checkpoints[model].weights_digest
        body = {"model": model, "weights": weights, "category": "positive", "fooled": fooled}
        return Record.new(GUESS, GAME, str(rater), item=str(item), **body)

    store = Store(home)
    store.add([guess("yelp/mle", n // 2, n, n % 4 == 0) for n in range(200)])
    store.add([guess("yelp/mle", n, n, True, "earlier") for n in range(50)])
    store.add([guess("yelp/catgan", 0, n, n < 2) for n in range(4)])
    rates = fooling_rates(store, catalogue)
    assert list(rates) == ["yelp/catgan", "yelp/mle"]
    lone, many = rates.values()
    assert lone == {"score": 0.5, "low": None, "high": None, "answers": 4, "visitors": 1}
    assert (many["score"], many["answers"], many["visitors"]) == (0.25, 200, 100)
    assert (many["low"], many["high"]) == pytest.approx((0.19, 0.31), abs=0.01)


def test_without_real_text_it_says_so_and_tries_again(game, home):
    game.deck.may_fetch = True  # The tests' folder of sources is empty.
    with pytest.raises(CatGANError, match="needs real Yelp reviews") as refusal:
        open_round(game)
    assert "sources" not in str(refusal.value)
    real_reviews.install(game)
    assert open_round(game)
