"""What a rater can do: begin, answer, correct, go on. Nothing that arrives here is trusted.

Replies are blind. They carry an item's text and category, and a handle that is different for
every rater; never its id, its model or whether it is a check.
"""

import hashlib
import random
import re
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from catgan.errors import CatGANError
from catgan.study import ratings
from catgan.study.design import SCORES, Study
from catgan.study.mirror import Mirror
from catgan.study.registry import Registry
from catgan.study.rounds import deal
from catgan.study.store import Record

REQUESTS_A_MINUTE = 180
"""For one rater."""
ROUNDS_A_MINUTE = 300
"""For all raters together."""
RESERVED_SECONDS = 1800
"""For this long, an item that is dealt but unanswered counts as half a rating."""
_TOKEN = re.compile(r"[A-Za-z0-9]{16,64}")
_PARTICIPANT = re.compile(r"[A-Za-z0-9][\w.@-]{0,63}", re.ASCII)
_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"


class TooFast(CatGANError):
    pass


class Limit:
    """Counts requests in whole minutes."""

    def __init__(self, most: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.most, self.clock = most, clock
        self._start, self._counts, self._lock = clock(), Counter[str](), threading.Lock()

    def take(self, key: str = "") -> None:
        with self._lock:
            if self.clock() - self._start >= 60:
                self._start, self._counts = self.clock(), Counter()
            self._counts[key] += 1
            if self._counts[key] > self.most:
                raise TooFast(f"Too many requests: the limit is {self.most} a minute. Please wait.")


@dataclass
class Progress:
    """One rater's rounds and answers."""

    study: Study
    rater: str
    participant: str
    rounds: list[Record]
    answers: dict[str, Record]

    @property
    def items(self) -> list[str]:
        return list(dict.fromkeys(key for dealt in self.rounds for key in dealt.body["items"]))

    @property
    def current(self) -> str | None:
        return next((key for key in self.items if key not in self.answers), None)

    @property
    def previous(self) -> str | None:
        """The last item answered, which may still be corrected."""
        return max(self.answers, key=lambda key: self.answers[key].at, default=None)

    def handle(self, key: str) -> str:
        salt = next(dealt.id for dealt in self.rounds if key in dealt.body["items"])
        return hashlib.sha256(f"{salt} {key}".encode()).hexdigest()[:16]

    def record(self, kind: str, **body: Any) -> Record:
        after = max((record.at for record in (*self.rounds, *self.answers.values())), default=0)
        return Record.new(kind, self.study.id, self.rater, after, **body)


class Sessions:
    def __init__(self, registry: Registry, mirror: Mirror) -> None:
        self.registry, self.store, self.mirror = registry, registry.store, mirror
        self.requests, self.rounds = Limit(REQUESTS_A_MINUTE), Limit(ROUNDS_A_MINUTE)
        self._dealing = threading.Lock()
        self._raters = [threading.Lock() for _ in range(256)]

    def handle(self, action: str, request: Any) -> dict[str, Any]:
        """Do `view`, `begin` or `answer`, and return what the rater should now see.

        The request has `token`, and may have `study` and `participant`. An answer also has
        `item`, a handle, and `scores`, which is null for a skip.
        """
        if not isinstance(request, dict) or action not in ("view", "begin", "answer"):
            raise CatGANError("That is not a request that the rating form makes.")
        study = self.registry.get(request.get("study") or self._default())
        participant, rater = _identify(study, request)
        self.requests.take(rater)
        with self._raters[int(rater[:2], 16)]:
            progress = self.progress(study, rater, participant)
            closed = self.registry.state(study).closed
            if action != "view" and closed:
                raise CatGANError("This study is closed, and takes no more ratings.")
            if action == "begin" and progress.current is None:
                self._deal(progress)
            elif action == "answer":
                self._answer(progress, request.get("item"), request.get("scores", ()))
            return self._view(progress, closed)

    def _default(self) -> str:
        ids = self.registry.ids()
        if not ids:
            raise CatGANError("There is no study yet. Make one with: catgan study create")
        return next(
            (i for i in ids if not self.registry.state(self.registry.get(i)).closed), ids[0]
        )

    def progress(self, study: Study, rater: str, participant: str = "") -> Progress:
        answers = {r.body["item"]: r for r in self.store.records("answer", study.id, rater)}
        rounds = self.store.records("round", study.id, rater)
        return Progress(study, rater, participant, rounds, answers)

    def _deal(self, progress: Progress) -> None:
        self.rounds.take()
        with self._dealing:
            study = progress.study
            if items := deal(study, set(progress.items), self._coverage(study), random.Random()):
                code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(10))
                dealt = progress.record(
                    "round", items=items, participant=progress.participant, code=code
                )
                self.store.add([dealt])
                progress.rounds.append(dealt)

    def _coverage(self, study: Study) -> dict[str, float]:
        """Each item's ratings so far, leaving out excluded raters and counting items in hand."""
        answers = ratings.latest(self.store.records("answer", study.id))
        out = ratings.excluded(ratings.table(study, answers), study.questions[0].key)
        counts = dict.fromkeys(study.twins, 0.0)
        for (rater, key), answer in answers.items():
            counts[key] += bool(answer.body["scores"]) and rater not in out
        for dealt in self.store.records("round", study.id):
            if dealt.at > time.time() - RESERVED_SECONDS:
                for key in dealt.body["items"]:
                    counts[key] += 0.5 * ((dealt.rater, key) not in answers)
        return counts

    def _answer(self, progress: Progress, handle: object, scores: object) -> None:
        count = len(progress.study.questions)
        on_scale = isinstance(scores, list) and all(type(s) is int and s in SCORES for s in scores)
        if scores is not None and not (
            on_scale and isinstance(scores, list) and len(scores) == count
        ):
            raise CatGANError(f"An answer has {count} whole scores from 1 to 5, or is a skip.")
        open_items = filter(None, (progress.current, progress.previous))
        key = next((key for key in open_items if progress.handle(key) == handle), None)
        if key is None:
            raise CatGANError("That item is not the one in front of you, nor the one before it.")
        if key not in progress.answers or progress.answers[key].body["scores"] != scores:
            answer = progress.record("answer", item=key, scores=scores)
            self.store.add([answer])
            progress.answers[key] = answer

    def _view(self, progress: Progress, closed: bool) -> dict[str, Any]:
        study, current, previous = progress.study, progress.current, progress.previous

        def shown(key: str) -> dict[str, Any]:
            category, source, text = study.twins[key][0].stimulus
            scores = progress.answers[key].body["scores"] if key in progress.answers else None
            seen = {"category": category, "source": source, "text": text, "scores": scores}
            return {"handle": progress.handle(key), **seen}

        dealt = next((r for r in progress.rounds if current in r.body["items"]), None)
        dealt = dealt or (progress.rounds[-1] if progress.rounds else None)
        items = dealt.body["items"] if dealt else []
        finished = bool(items) and current is None
        safe = finished and self.mirror.holds(study.id, progress.rater)
        return {
            "study": study.id,
            "kind": study.kind,
            "instructions": study.instructions,
            "questions": [asdict(question) for question in study.questions],
            "round_size": study.round_items + study.round_checks,
            "closed": closed,
            "item": shown(current) if current and not closed else None,
            "previous": shown(previous) if previous in items and previous and not closed else None,
            "done": sum(key in progress.answers for key in items),
            "total": len(items),
            "finished": finished,
            "code": dealt.body["code"] if dealt and safe else None,
            "more": bool(deal(study, set(progress.items), {}, random.Random()))
            if finished
            else True,
            "backup": self.mirror.status()._asdict(),
        }

    def verify(self, code: str) -> dict[str, Any]:
        """What the rater who was given this completion code did in that round."""
        wanted = re.sub(r"[\s-]", "", code).upper()
        dealt = next((r for r in self.store.records("round") if r.body["code"] == wanted), None)
        if dealt is None:
            raise CatGANError(f"No round has the completion code {code[:40]!r}.")
        study = self.registry.get(dealt.study)
        answers = self.progress(study, dealt.rater).answers
        given = [answers[key] for key in dealt.body["items"] if key in answers]
        own = ratings.table(study, ratings.latest(answers.values()))
        return {
            "study": study.id,
            "rater": dealt.rater,
            "participant": dealt.body["participant"],
            "complete": len(given) == len(dealt.body["items"]),
            "rated": sum(bool(answer.body["scores"]) for answer in given),
            "skipped": sum(not answer.body["scores"] for answer in given),
            "seconds": round(max((answer.at for answer in given), default=dealt.at) - dealt.at),
            "excluded": ratings.excluded(own, study.questions[0].key).get(dealt.rater),
        }


def _identify(study: Study, request: dict[str, Any]) -> tuple[str, str]:
    """The participant id, and the rater's id, which does not reveal their browser's token."""
    token, participant = request.get("token"), request.get("participant") or ""
    if not isinstance(token, str) or not _TOKEN.fullmatch(token):
        raise CatGANError("A rater's token has 16 to 64 letters and digits.")
    if participant and not (isinstance(participant, str) and _PARTICIPANT.fullmatch(participant)):
        raise CatGANError(
            "The participant id in this link cannot be used. It may have up to 64 letters, digits "
            "and the marks . _ @ -"
        )
    who = f"participant {participant}" if participant else f"token {token}"
    return participant, hashlib.sha256(f"{study.id} {who}".encode()).hexdigest()[:16]
