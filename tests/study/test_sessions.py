import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from catgan.errors import CatGANError
from catgan.study import ratings, report
from catgan.study.dealing import Coverage
from catgan.study.design import CHECK
from catgan.study.mirror import Mirror
from catgan.study.owner import Owner
from catgan.study.registry import Registry
from catgan.study.sessions import REQUESTS_A_MINUTE, Limit, Sessions, Stale, TooFast
from catgan.study.store import Store
from tests import raters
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
    people = [Rater(sessions.handle, study, number) for number in (1, 2)]
    for rater in people:
        rater.round()
        rater.round()
    sent = json.dumps(people[0].replies)
    assert not [secret for i in study.items for secret in (i.id, i.model) if secret in sent]
    first, second = ({v["item"]["handle"] for v in r.replies if v["item"]} for r in people)
    assert not first & second
    assert len({tuple(view["item"]) for view in people[0].replies if view["item"]}) == 1


def test_retries_store_one_rating_and_a_correction_replaces_it(sessions, study):
    rater = Rater(sessions.handle, study)
    item = rater.ask("begin")["item"]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: rater.answer(item, 4), range(8)))
    assert sessions.store.count(study.id) == 1
    view = rater.answer(rater.ask("view")["previous"], 2)
    assert (view["done"], view["previous"]["scores"]) == (1, [2])
    assert rater.answer(view["item"])["done"] == 2
    assert ratings.of_study(study, sessions.store)["score"].dropna().tolist() == [2]


def test_a_restart_or_another_browser_puts_a_participant_back(sessions, study, home):
    rater = Rater(sessions.handle, study, 1, participant="p-7")
    before = rater.answer(rater.ask("begin")["item"], 3)
    restarted = Sessions(Registry(Store(home)), Mirror())
    assert Rater(restarted.handle, study, 1, participant="p-7").ask("begin") == before
    elsewhere = Rater(restarted.handle, study, 2, participant="p-7")
    assert elsewhere.ask("begin") == before | {"previous": None}
    with pytest.raises(Stale):
        elsewhere.answer(before["previous"], 1)


@pytest.mark.parametrize("scores", [(), (1,)])
def test_a_stale_screen_replaces_nothing(sessions, study, scores):
    rater = Rater(sessions.handle, study)
    item = rater.ask("begin")["item"]
    rater.answer(item, 5)
    with pytest.raises(Stale):
        rater.answer(item, *scores)
    assert ratings.of_study(study, sessions.store)["score"].tolist() == [5]


def test_a_stranger_with_the_link_cannot_get_honest_work_excluded(sessions, study):
    Rater(sessions.handle, study, 1, participant="p").round()
    stranger = Rater(sessions.handle, study, 2, participant="p")
    stranger.round(dict.fromkeys(SCORES, 5))
    honest, spoilt = (raters.verify(sessions, code) for code in stranger.ask("view")["codes"])
    assert honest["excluded"] is None
    assert "another browser" in spoilt["excluded"]
    result = report.of_study(study, sessions.store)
    assert (result["ratings"], result["models"]["weak-system"]["score"]) == (20, 3)


def test_consent_comes_before_the_first_round(sessions):
    sessions.registry.add(study := raters.study(consent="I take part freely."))
    rater = Rater(sessions.handle, study)
    assert rater.ask("view")["consent"] == "I take part freely."
    with pytest.raises(CatGANError, match="agree"):
        rater.ask("begin")
    assert rater.ask("begin", consent=True)["item"]


def test_a_mistyped_link_names_no_study(sessions, study):
    with pytest.raises(CatGANError, match="check your link") as refusal:
        Rater(sessions.handle, study).ask("view", study="tria")
    assert study.id not in str(refusal.value)


def test_a_flood_of_rounds_stops_only_its_own_address(sessions, study):
    sessions.rounds = Limit(3, lambda: 0)

    def begin(number, address):
        return sessions.handle("begin", {"study": study.id, "token": f"{number:016}"}, address)

    for number in range(3):
        begin(number, "192.0.2.1")
    with pytest.raises(TooFast):
        begin(3, "192.0.2.1")
    assert all(begin(number, "")["item"] for number in range(10, 20))
    assert begin(4, "192.0.2.2")["item"]


def test_abandoned_rounds_do_not_hide_what_needs_rating(sessions, study):
    rated = set(Rater(sessions.handle, study, 99).round())
    for number in range(20):
        Rater(sessions.handle, study, number).ask("begin")
    seen = Rater(sessions.handle, study, 100).round()
    assert not [item for item in seen if item in rated and item.model != CHECK]


def test_running_counts_equal_a_recount_and_reread_only_who_moved(sessions, study, monkeypatch):
    running, owner = Coverage(study, sessions.store), Owner(sessions.store.path.parent)
    steps = [
        *(Rater(sessions.handle, study, n, participant=f"p{n}").round for n in range(3)),
        lambda: owner.exclude(study, "p0"),
        lambda: owner.forget(study, "p2"),
        lambda: Rater(sessions.handle, study, 3).ask("begin"),
        lambda: monkeypatch.setattr("catgan.study.dealing.RESERVED_SECONDS", -1),
    ]
    for step, total in zip(steps, (22, 44, 66, 44, 22, 33, 22), strict=True):
        step()
        counts = +Counter(running.counts())
        assert counts == +Counter(Coverage(study, sessions.store).counts())
        assert counts.total() == total
    row = sessions.store.cursor().row
    Rater(sessions.handle, study, 4).ask("begin")
    assert len(sessions.store.of_raters(study.id, row)) == 1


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
    result = raters.verify(sessions, f" {code.lower()}")
    assert (result["participant"], result["complete"], result["rated"]) == ("p1", True, 22)
    with pytest.raises(CatGANError, match="No round"):
        raters.verify(sessions, "AAAAAAAAAA")


def test_closing_lets_an_open_round_finish_and_stopping_does_not(sessions, study):
    first, second = (Rater(sessions.handle, study, number) for number in (1, 2))
    first.ask("begin")
    item = second.ask("begin")["item"]
    assert sessions.registry.set_state(study, hide_results=True).hidden
    assert not sessions.registry.set_state(study, closed=True).hidden
    first.round()
    assert first.ask("view")["code"]
    with pytest.raises(CatGANError, match="closed"):
        first.ask("begin")
    sessions.registry.set_state(study, stopped=True)
    with pytest.raises(CatGANError, match="closed"):
        second.answer(item, 3)


@pytest.mark.parametrize("link", [None, "trial", "TRIAL"])
def test_an_owners_study_opens_only_by_its_id(sessions, study, link):
    passer_by, replies = Rater(sessions.handle, study), []
    with suppress(CatGANError):
        replies.append(passer_by.ask("begin", study=link)["study"])
    assert replies == ([] if link else sessions.registry.shipped[:1])


def test_a_round_ends_in_the_study_where_it_began(sessions, study):
    default = sessions.registry.linked(None)
    on_default, on_owners = Rater(sessions.handle, default, 1), Rater(sessions.handle, study, 2)
    for rater in (on_default, on_owners):
        rater.ask("begin")
        rater.who["study"] = None
        sessions.registry.set_state(rater.study, closed=True)
    sessions.registry.add(raters.study(name="newer"))
    for rater in (on_default, on_owners):
        assert rater.round_of(lambda item: 3)["code"]
        assert {view["study"] for view in rater.replies} == {rater.study.id}


def test_each_code_stands_on_its_own_round(run, sessions, study):
    rater = Rater(sessions.handle, study)
    rater.round()
    rater.round(dict.fromkeys(SCORES, 5))
    good, bad = (
        json.loads(run("study", "verify", code, "--json")) for code in rater.ask("view")["codes"]
    )
    assert (good["pay"], good["excluded"]) == (True, None)
    assert (bad["pay"], bad["in_scores"], "scrambled" in bad["excluded"]) == (True, False, True)


def test_a_platforms_code_needs_a_participant_id(sessions, study):
    sessions.registry.set_state(study, completion_code="C1PAID", completion_url="https://a.test/")
    passer_by = Rater(sessions.handle, study)
    passer_by.round()
    assert all(view["unpaid"] for view in passer_by.replies)
    assert not re.search("C1PAID|a.test", json.dumps(passer_by.replies))
    assert raters.verify(sessions, passer_by.replies[-1]["code"])["complete"]


@pytest.mark.parametrize("rounds", [0, 2])
def test_a_paid_link_gives_its_rounds_and_then_the_code_for_good(sessions, rounds):
    study = raters.short_rounds(raters.study())
    sessions.registry.set_state(study, completion_code="C1PAID", rounds=rounds)
    rater = Rater(sessions.handle, study, participant="p")
    for _ in range(rounds or 1):
        rater.round(dict.fromkeys(SCORES, 5))  # Failed checks are no grounds to withhold pay.
    *earlier, last = rater.replies
    assert not any(view["codes"] for view in earlier)
    assert (last["codes"], last["more"]) == (["C1PAID"], False)
    with pytest.raises(CatGANError, match="every round that your link gives"):
        rater.ask("begin")
    sessions.registry.set_state(study, rounds=5)
    assert rater.ask("view")["code"] == "C1PAID"


@pytest.mark.parametrize("ending", ["closed", "cut short", "excluded", "no items left"])
def test_a_participant_who_cannot_go_on_gets_the_code_early(sessions, home, ending):
    study = raters.study(each=5 if ending == "no items left" else 10)
    sessions.registry.set_state(study, completion_code="C1PAID", rounds=2)
    rater = Rater(sessions.handle, study, participant="p")
    rater.round()
    if ending == "closed":
        sessions.registry.set_state(study, closed=True)
    elif ending == "cut short":
        rater.ask("begin")
        sessions.registry.set_state(study, closed=True, stopped=True)
    elif ending == "excluded":
        Owner(home).exclude(study, "p")
    assert rater.ask("view")["codes"] == ["C1PAID"]


def test_an_excluded_rater_is_told_and_can_finish_the_open_round(run, sessions, study):
    rater = Rater(sessions.handle, study, participant="-habc")
    rater.ask("begin")
    run("study", "exclude", "trial", "-habc", "--reason", "our secret")
    rater.round()
    view = rater.ask("view")
    assert (bool(view["code"]), view["more"], "secret" in str(view)) == (True, False, False)
    assert "No more rounds" in view["notice"]
    with pytest.raises(CatGANError, match="No more rounds"):
        rater.ask("begin")
    run("study", "exclude", "trial", "-habc", "--undo")
    assert rater.ask("begin")["item"]
