"""What a rater can do: begin, answer, correct, go on. Nothing that arrives here is trusted.

Replies are blind. They carry an item's text and category, and a handle that is different for
every rater; never its id, its model or whether it is a check.

The handle of an answered item also names that answer, as `ITEM.ANSWER`. So every answer says what
it replaces, and one from a screen that is out of date replaces nothing.
"""

import random
import re
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from catgan.errors import CatGANError
from catgan.study.dealing import Coverage, deal
from catgan.study.design import Study
from catgan.study.mirror import Mirror
from catgan.study.progress import Progress, digest, rater_id
from catgan.study.registry import Registry, State
from catgan.study.store import Record

REQUESTS_A_MINUTE = 180
"""For one rater in one browser."""
ROUNDS_A_MINUTE = 120
"""For one network address, which a whole classroom may share."""
_TOKEN = re.compile(r"[A-Za-z0-9]{16,64}")
_PARTICIPANT = re.compile(r"[\w.@-]{1,64}", re.ASCII)
_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_CLOSED = "This study is closed, and takes no more ratings."
_EXCLUDED = "No more rounds of this study are open to you. Thank you for taking part."
_ALL_DONE = "You have done every round that your link gives, and no more are open to you."
_ALL_SEEN = "You have seen every sentence in this study."


class NotReady(CatGANError):
    """The same request will work later."""


class Stale(CatGANError):
    """The answer came from a screen that is out of date."""


class TooFast(CatGANError):
    """The visitor has used up this minute's requests."""


class Limit:
    """Allows each visitor `most` requests in a minute."""

    def __init__(self, most: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.most, self.clock = most, clock
        self._start, self._counts, self._lock = clock(), Counter[str](), threading.Lock()

    def take(self, key: str) -> None:
        with self._lock:
            if self.clock() - self._start >= 60:
                self._start, self._counts = self.clock(), Counter()
            self._counts[key] += 1
            if self._counts[key] > self.most:
                raise TooFast(f"Too many requests: the limit is {self.most} a minute. Please wait.")


class Sessions:
    def __init__(self, registry: Registry, mirror: Mirror) -> None:
        self.registry, self.store, self.mirror = registry, registry.store, mirror
        self.requests, self.rounds = Limit(REQUESTS_A_MINUTE), Limit(ROUNDS_A_MINUTE)
        self.stopping = False
        self._coverage: dict[str, Coverage] = {}
        self._dealing = threading.Lock()
        self._rater_locks = [threading.Lock() for _ in range(256)]

    def handle(self, action: str, request: Any, address: str = "") -> dict[str, Any]:
        """Do `view`, `begin` or `answer`, and return what the rater should now see.

        The request has `token`, and may have `study`, `participant` and `consent`. An answer also
        has `item`, a handle, and `scores`, which is null for a skip. `address` is the visitor's
        network address, if it tells them from others. It is never stored.
        """
        if not isinstance(request, dict) or action not in ("view", "begin", "answer"):
            raise CatGANError("That is not a request that the rating form makes.")
        self.check_ready()
        participant, token = identity(request)
        name = request.get("study") or self._study_in_progress(participant, token)
        study = self.registry.linked(name)
        rater = rater_id(study.id, participant, token)
        browser = digest(rater, token)[:8]
        self.requests.take(f"{rater} {browser}")
        with self._rater_locks[int(rater[:2], 16)]:
            progress, state = self.progress(study, rater, participant), self.registry.state(study)
            if progress.forgotten:
                raise CatGANError("Your ratings were erased, and this id cannot rate here again.")
            if action == "begin" and progress.current is None:
                if reason := _why_no_round(progress, state):
                    raise CatGANError(reason)
                if study.consent and not progress.rounds and request.get("consent") is not True:
                    raise CatGANError("Please agree to the consent text first.")
                if address:
                    self.rounds.take(address)
                self._deal(progress, state)
            elif action == "answer":
                handle, scores = request.get("item"), request.get("scores", ())
                self._answer(progress, state, browser, handle, scores)
            return self._view(progress, state, browser)

    def check_ready(self) -> None:
        if self.stopping:
            raise NotReady("Please wait: the server is restarting.")
        if not self.mirror.ready:
            raise NotReady("Please wait: earlier ratings are being restored.")

    def _study_in_progress(self, participant: str, token: str) -> str | None:
        """For a link that names no study: the first in which the rater has a round to finish."""
        stored, default = self.store.study_ids(), self.registry.shipped[:1]
        if stored == default:  # There is no other study to look in.
            return None
        for name in dict.fromkeys([*default, *reversed(stored)]):
            rater = rater_id(name, participant, token)
            if records := self.store.of_rater(name, rater):
                study = self.registry.get(name)
                progress = Progress(study, rater, records)
                if progress.current and not self.registry.state(study).stopped:
                    return name
        return None

    def progress(self, study: Study, rater: str, participant: str = "") -> Progress:
        progress = Progress(study, rater, self.store.of_rater(study.id, rater))
        progress.participant = participant or progress.participant
        return progress

    def start(self) -> None:
        """Restore the mirror and warm up, in the background. Raters are asked to wait meanwhile."""

        def warm_up_when_ready() -> None:
            while not (self.mirror.ready or self.stopping):
                time.sleep(0.05)
            self.warm_up()

        self.stopping = False
        self.mirror.start()
        threading.Thread(target=warm_up_when_ready, daemon=True).start()

    def warm_up(self) -> None:
        """Count the stored ratings now, so that no rater's `begin` has to."""
        for name in filter(self.store.count, self.store.study_ids()):
            with self._dealing:
                self._counts(self.registry.get(name))

    def _counts(self, study: Study) -> dict[str, float]:
        return self._coverage.setdefault(study.id, Coverage(study, self.store)).counts()

    def _save(self, progress: Progress, record: Record) -> None:
        self.store.add([record])
        progress.take(record)

    def _deal(self, progress: Progress, state: State) -> None:
        study, participant = progress.study, progress.participant
        with self._dealing:
            if items := deal(study, set(progress.items), self._counts(study), random.Random()):
                code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(10))
                record = progress.record("round", items=items, participant=participant, code=code)
                if (_rounds_given(progress, state) or 0) > len(progress.rounds) + 1:
                    record.body["continues"] = True
                self.registry.add(study)
                self._save(progress, record)

    def _answer(
        self, progress: Progress, state: State, browser: str, handle: object, scores: Any
    ) -> None:
        _check_scores(progress.study, scores)
        item, _, replaces = str(handle).partition(".")
        if (key := progress.key_of(item)) is None:
            raise CatGANError("That item is not one of yours.")
        scores, earlier = progress.swap_sides(key, scores), progress.answers.get(key)
        if earlier and earlier.body["scores"] == scores:
            return  # The reply was lost, and the request has come again.
        if not _takes_answers(progress, state):
            raise CatGANError(_CLOSED)
        is_open = key in (progress.current, _correctable(progress, browser))
        if not is_open or replaces != progress.version(key):
            raise Stale("That one was answered in another window, and that answer stays.")
        self._save(progress, progress.record("answer", item=key, scores=scores, browser=browser))

    def _codes(self, progress: Progress, state: State) -> list[str | None]:
        """The codes that finished rounds have earned. Each is None until the mirror has its round.

        A platform's code ends the participant's submission, so it waits for their last round.
        """
        on_platform = _is_on_platform(progress, state)
        can_begin_more = _has_unseen_items(progress) and not _why_no_round(progress, state)
        is_over = state.stopped or not (progress.current or can_begin_more)
        codes, backed_up = list[str | None](), False
        for dealt in reversed(progress.rounds):
            is_last = not dealt.body.get("continues") or (is_over and not codes)
            if (at := progress.finished_at(dealt)) and (is_last or not on_platform):
                backed_up = backed_up or self.mirror.holds(dealt.study, dealt.rater, at)
                code = (on_platform and state.completion_code) or dealt.body["code"]
                codes.append(code if backed_up else None)
        return codes[::-1]

    def _view(self, progress: Progress, state: State, browser: str) -> dict[str, Any]:
        """The reply from which `assets/rate.js` draws the form."""
        study, current = progress.study, progress.current
        dealt = [progress.round_of(current)] if current else progress.rounds
        items = dealt[-1].body["items"] if dealt else []
        is_open, previous = _takes_answers(progress, state), _correctable(progress, browser)
        can_correct = is_open and previous in items
        finished, codes = bool(items) and current is None, self._codes(progress, state)
        goes_back = any(codes) and _is_on_platform(progress, state)
        unseen, refusal = _has_unseen_items(progress), _why_no_round(progress, state)
        return {
            "study": study.id,
            "kind": study.kind,
            "pairwise": study.pairwise,
            "instructions": study.instructions,
            "consent": study.consent,
            "questions": [asdict(question) for question in study.questions],
            "explicit_checks": study.explicit_checks,
            "round_size": study.round_items + study.round_checks,
            "round": len(progress.rounds),
            "rounds": _rounds_given(progress, state),
            "unpaid": state.on_platform and not progress.participant,
            "closed": state.closed,
            "item": _shown(progress, current) if current and is_open else None,
            "previous": _shown(progress, previous) if previous and can_correct else None,
            "done": sum(key in progress.answers for key in items),
            "total": len(items),
            **progress.counts(items),
            "finished": finished,
            "code": codes[-1] if finished and codes else None,
            "codes": codes,
            "redirect": (goes_back and state.completion_url) or None,
            "more": unseen and not refusal,
            "notice": refusal or (None if unseen else _ALL_SEEN),
            "backup": self.mirror.status()._asdict(),
        }


def _is_on_platform(progress: Progress, state: State) -> bool:
    return state.on_platform and bool(progress.participant)


def _rounds_given(progress: Progress, state: State) -> int | None:
    """How many rounds the rater's link gives, or None if it has no limit."""
    if _is_on_platform(progress, state):
        return state.rounds or 1
    return (state.rounds or None) if progress.participant else None


def _why_no_round(progress: Progress, state: State) -> str | None:
    """Why the rater may not begin another round, in words for them."""
    if state.closed:
        return _CLOSED
    if progress.excluded_by_owner:
        return _EXCLUDED
    limit = _rounds_given(progress, state)
    return _ALL_DONE if limit and len(progress.rounds) >= limit else None


def _has_unseen_items(progress: Progress) -> bool:
    seen = set(progress.items)
    return any(key not in seen for keys in progress.study.cells.values() for key in keys)


def _takes_answers(progress: Progress, state: State) -> bool:
    """Whether the rater may answer. A closed study still lets an open round finish."""
    return not state.stopped and not (state.closed and progress.current is None)


def _correctable(progress: Progress, browser: str) -> str | None:
    """The item that may be corrected: the last one answered, if this browser answered it."""
    key = progress.previous
    return key if key and progress.answers[key].body.get("browser", browser) == browser else None


def _shown(progress: Progress, key: str) -> dict[str, Any]:
    """An item as the rater's browser gets it."""
    item, answer = progress.study.twins[key][0], progress.answers.get(key)
    texts = [item.other_text, item.text] if progress.swapped(key) else [item.text, item.other_text]
    return {
        "handle": ".".join(filter(None, (progress.handle(key), progress.version(key)))),
        "category": dict(progress.study.wording).get(item.category, item.category),
        "source": item.source,
        "text": texts[0],
        "other_text": texts[1],
        "scores": progress.swap_sides(key, answer.body["scores"]) if answer else None,
    }


def _check_scores(study: Study, scores: object) -> None:
    count, top = len(study.questions), len(study.questions[0].anchors)
    fits = isinstance(scores, list) and [type(s) is int and 1 <= s <= top for s in scores]
    if scores is not None and fits != [True] * count:
        raise CatGANError(f"An answer has {count} whole scores from 1 to {top}, or is a skip.")


def identity(request: dict[str, Any]) -> tuple[str, str]:
    """The request's participant id, which may be empty, and its browser's token."""
    token, participant = request.get("token"), request.get("participant") or ""
    if not isinstance(token, str) or not _TOKEN.fullmatch(token):
        raise CatGANError("A rater's token has 16 to 64 letters and digits.")
    if participant and not (isinstance(participant, str) and _PARTICIPANT.fullmatch(participant)):
        raise CatGANError(
            "The participant id in this link cannot be used. It may have up to 64 letters, digits "
            "and the marks . _ @ -"
        )
    return participant, token
