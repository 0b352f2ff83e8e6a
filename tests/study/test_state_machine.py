"""Tabs that go stale, Back, skips, lost replies, restarts and closing, in any order."""

import tempfile
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from catgan.errors import CatGANError
from catgan.study.mirror import Mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from tests import raters

STUDY = raters.short_rounds(raters.study(each=3))
TABS, BROWSER = st.sampled_from([0, 0, 1, 2]), (0, 0, 1)
"""Two tabs share a browser, and the third is on another device."""
SCORES = st.sampled_from([None, [1], [3], [5]])


class SlowMirror(Mirror):
    def __init__(self, store):
        self.store = store

    def holds(self, study, rater, until):
        return self.store.is_mirrored("a/b", study, rater, until)


class Form(RuleBasedStateMachine):
    """The model: an answer counts only if its screen showed the item as it now stands."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.boot()
        self.sessions.registry.add(STUDY)
        self.answers, self.edits, self.last = {}, {}, None
        self.screens, self.sent, self.codes, self.closed = {}, [], {}, False
        for tab in range(3):
            self.begin(tab)

    def boot(self):
        self.store = Store(Path(self.folder.name))
        with patch("catgan.paths.ASSETS", Path("nowhere")):  # The shipped studies are large.
            self.sessions = Sessions(Registry(self.store), SlowMirror(self.store))
        self.sessions.requests.most = 10**6

    def teardown(self):
        self.store.close()
        self.folder.cleanup()

    def ask(self, tab, action, **values):
        who = {"study": STUDY.id, "participant": "p", "token": f"{BROWSER[tab]:016}"}
        return self.sessions.handle(action, who | values)

    def dealt(self):
        return [record.body["items"] for record in self.store.records("round")]

    def finished(self):
        return [all(key in self.answers for key in keys) for keys in self.dealt()]

    def submit(self, tab, shown, edits, scores):
        key = raters.author(STUDY, shown).id
        repeated = key in self.answers and self.answers[key] == scores
        fresh = edits == self.edits.get(key, 0) and (not edits or self.last == (key, BROWSER[tab]))
        allowed = fresh and not (self.closed and all(self.finished()))
        try:
            self.ask(tab, "answer", item=shown["handle"], scores=scores)
        except CatGANError:
            assert not allowed
            assert not repeated
            return
        assert allowed or repeated
        if not repeated:
            self.answers[key], self.edits[key], self.last = scores, edits + 1, (key, BROWSER[tab])

    @rule(tab=TABS)
    def reload(self, tab):
        self.screens[tab] = self.ask(tab, "view"), dict(self.edits)

    @rule(tab=TABS)
    def begin(self, tab):
        before, was_open = len(self.dealt()), not all(self.finished())
        try:
            self.ask(tab, "begin")
        except CatGANError:
            assert self.closed
            assert not was_open
        assert len(self.dealt()) == before or not (self.closed or was_open)
        self.reload(tab)

    @rule(tab=TABS, scores=SCORES, back=st.booleans(), lost=st.sampled_from([False, False, True]))
    def answer(self, tab, scores, back, lost):
        view, edits = self.screens[tab]
        if shown := (back and view["previous"]) or view["item"]:
            self.sent.append((tab, shown, edits.get(raters.author(STUDY, shown).id, 0), scores))
            self.submit(*self.sent[-1])
            if not lost:
                self.reload(tab)

    @rule(tab=TABS)
    def finish(self, tab):
        self.reload(tab)
        while self.screens[tab][0]["item"]:
            self.answer(tab, [3], back=False, lost=False)

    @precondition(lambda self: self.sent)
    @rule(data=st.data())
    def an_old_request_arrives_again(self, data):
        self.submit(*data.draw(st.sampled_from(self.sent)))

    @rule()
    def restart(self):
        self.store.close()
        self.boot()

    @rule(closed=st.booleans())
    def close_or_reopen(self, closed):
        self.closed = self.sessions.registry.set_state(STUDY, closed=closed).closed

    @rule()
    def back_up(self):
        self.store.add(self.store.waiting("a/b", 1000), "a/b")
        codes = [record.body["code"] for record in self.store.records("round")]
        self.codes |= {i: codes[i] for i, finished in enumerate(self.finished()) if finished}

    @invariant()
    def the_store_has_what_was_meant(self):
        stored = {r.body["item"]: r.body["scores"] for r in self.store.records("answer")}
        assert stored == self.answers

    @invariant()
    def codes_stay_and_open_rounds_go_on(self):
        view = self.ask(0, "view")
        assert view["codes"] == [self.codes.get(i) for i in range(sum(self.finished()))]
        assert bool(view["item"]) == (not all(self.finished()))


TestForm = Form.TestCase
TestForm.settings = settings(max_examples=25, stateful_step_count=30)
