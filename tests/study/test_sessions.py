import json
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from catgan.errors import CatGANError
from catgan.study import ratings
from catgan.study.design import CHECK
from catgan.study.mirror import Mirror
from catgan.study.registry import Registry
from catgan.study.sessions import REQUESTS_A_MINUTE, Limit, Sessions, TooFast
from catgan.study.store import FILE, Store
from tests.raters import SCORES, Rater


def test_a_round_is_balanced_and_has_checks(sessions, study):
    seen = Rater(sessions.handle, study).round()
    cells = Counter((item.model, item.category) for item in seen if item.model != CHECK)
    assert list(cells.values()) == [5] * 4
    assert len(seen) == 22


def test_nobody_sees_an_item_twice_and_orders_differ(sessions, study):
    first, second = (Rater(sessions.handle, study, n) for n in (1, 2))
    orders = [rater.round() + rater.round() + rater.round() for rater in (first, second)]
    assert len(orders[0]) == len(set(orders[0])) == 44
    assert orders[0] != orders[1]
    assert not first.ask("view")["more"]


def test_the_least_rated_items_come_first(sessions, study):
    for number in range(10):
        Rater(sessions.handle, study, number).round()
    table = ratings.of_study(study, sessions.store).query("model != @CHECK")
    assert table.groupby("item").size().tolist() == [5] * 40


def test_an_excluded_raters_items_are_dealt_again(sessions, study):
    Rater(sessions.handle, study, 1).round()
    careless = Rater(sessions.handle, study, 2).round(dict.fromkeys(SCORES, 5))
    again = Rater(sessions.handle, study, 3).round()
    assert {i for i in again if i.model != CHECK} == {i for i in careless if i.model != CHECK}


def test_replies_are_blind(sessions, study):
    raters = [Rater(sessions.handle, study, number) for number in (1, 2)]
    for rater in raters:
        rater.round()
        rater.round()
    sent = json.dumps(raters[0].replies)
    assert not [secret for i in study.items for secret in (i.id, i.model) if secret in sent]
    first, second = ({v["item"]["handle"] for v in r.replies if v["item"]} for r in raters)
    assert not first & second
    assert len({tuple(view["item"]) for view in raters[0].replies if view["item"]}) == 1


def test_retries_store_one_rating_and_a_correction_replaces_it(sessions, study):
    rater = Rater(sessions.handle, study)
    item = rater.ask("begin")["item"]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: rater.answer(item, 4), range(8)))
    assert sessions.store.count(study.id) == 1
    view = rater.answer(item, 2)
    assert (view["done"], view["previous"]["scores"]) == (1, [2])
    assert rater.answer(view["item"])["done"] == 2
    assert ratings.of_study(study, sessions.store)["score"].tolist() == [2]


def test_a_restart_or_another_browser_puts_a_participant_back(sessions, study, home):
    rater = Rater(sessions.handle, study, 1, participant="p-7")
    before = rater.answer(rater.ask("begin")["item"], 3)
    restarted = Sessions(Registry(Store(home)), Mirror())
    assert Rater(restarted.handle, study, 2, participant="p-7").ask("begin") == before


@pytest.mark.parametrize(
    "change",
    [
        *({"scores": bad} for bad in ([0], [6], [3.5], ["3"], [True], [], [3, 3], 3)),
        *({"item": bad} for bad in ("i00001", None, ["x"])),
        *({"token": bad} for bad in ("short", "a" * 65, None, "b" * 16)),
        *({"participant": bad} for bad in ("p" * 65, "=1+1", ["p"])),
        {"study": "nothing"},
    ],
)
def test_a_bad_answer_is_refused_and_stores_nothing(sessions, study, change):
    rater = Rater(sessions.handle, study)
    item = rater.ask("begin")["item"]
    with pytest.raises(CatGANError):
        rater.ask("answer", **{"item": item["handle"], "scores": [3]} | change)
    assert sessions.store.count(study.id) == 0


def test_a_flood_is_refused_for_the_rest_of_the_minute(sessions, study):
    now = [0]
    sessions.requests, rater = (
        Limit(REQUESTS_A_MINUTE, lambda: now[0]),
        Rater(sessions.handle, study),
    )
    for _ in range(REQUESTS_A_MINUTE):
        rater.ask("view")
    with pytest.raises(TooFast):
        rater.ask("view")
    assert Rater(sessions.handle, study, 1).ask("begin")["item"]
    now[0] = 60
    assert rater.ask("begin")["item"]


def test_the_code_comes_at_the_end_and_can_be_verified(sessions, study):
    rater = Rater(sessions.handle, study, participant="p1")
    rater.round()
    *earlier, code = (view["code"] for view in rater.replies)
    assert not any(earlier)
    found = sessions.verify(f" {code.lower()}")
    assert (found["participant"], found["complete"], found["rated"]) == ("p1", True, 22)
    with pytest.raises(CatGANError, match="No round"):
        sessions.verify("AAAAAAAAAA")


def test_a_closed_study_takes_no_ratings(sessions, study):
    rater = Rater(sessions.handle, study)
    item = rater.ask("begin")["item"]
    assert sessions.registry.set_state(study, hide_results=True).hidden
    assert not sessions.registry.set_state(study, closed=True).hidden
    with pytest.raises(CatGANError, match="closed"):
        rater.answer(item, 3)


def test_a_newer_store_is_refused(tmp_path):
    sqlite3.connect(tmp_path / FILE).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(CatGANError, match="Upgrade"):
        Store(tmp_path)
