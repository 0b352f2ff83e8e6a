"""One rater's rounds and answers, and what follows from them."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from catgan.study import checks
from catgan.study.design import A, B, Study
from catgan.study.store import Record, Store

BY_OWNER = "was excluded by the owner"


def digest(*words: str) -> str:
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]


def rater_id(study_id: str, participant: str, token: str = "") -> str:
    """A hash of the participant id, or else of the browser's token. It differs between studies."""
    return digest(study_id, f"participant {participant}" if participant else f"token {token}")


class Exclusion(NamedTuple):
    reason: str
    items: frozenset[str]
    """The items whose answers are left out of the scores."""


class Progress:
    def __init__(self, study: Study, rater: str, records: Iterable[Record]) -> None:
        self.study, self.rater = study, rater
        self.participant, self.forgotten = "", False
        self.rounds: list[Record] = []
        self.answers: dict[str, Record] = {}
        """By item. A correction replaces the answer before it."""
        self.first_answered: dict[str, float] = {}
        self.decision: Record | None = None
        """The owner's latest `exclude` record, which overrules the attention checks either way."""
        for record in records:
            self.take(record)

    def take(self, record: Record) -> None:
        """Apply one record. Records must come oldest first."""
        if record.kind == "answer":
            self.answers[record.body["item"]] = record
            self.first_answered.setdefault(record.body["item"], record.at)
        elif record.kind == "round":
            self.rounds.append(record)
            self.participant = record.body["participant"]
        elif record.kind == "exclude":
            self.decision = record
        elif record.kind == "forget":
            self.forgotten = True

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

    def round_of(self, key: str) -> Record:
        return next(dealt for dealt in self.rounds if key in dealt.body["items"])

    def finished_at(self, dealt: Record) -> float | None:
        """When the round's last item was first answered, or None if the round is open."""
        times = [self.first_answered.get(key) for key in dealt.body["items"]]
        return None if None in times else max(filter(None, times))

    def handle(self, key: str) -> str:
        """The name by which this rater's browser knows the item. Every rater gets another."""
        return digest(self.round_of(key).id, key)

    def key_of(self, handle: str) -> str | None:
        dealt = ((r.id, key) for r in reversed(self.rounds) for key in r.body["items"])
        return next((key for round_id, key in dealt if digest(round_id, key) == handle), None)

    def version(self, key: str) -> str:
        """An id of the item's current answer. Empty if there is none, or it records no browser."""
        answer = self.answers.get(key)
        return answer.id[:12] if answer and "browser" in answer.body else ""

    def swapped(self, key: str) -> bool:
        """Whether this rater sees a pair's B first. In a round, each pairing changes sides."""
        if not self.study.pairwise:
            return False

        def pairing(key: str) -> tuple[str, str]:
            item = self.study.twins[key][0]
            return item.model, item.other_model

        dealt = self.round_of(key)
        alike = [other for other in dealt.body["items"] if pairing(other) == pairing(key)]
        alike.sort(key=lambda other: digest(dealt.id, "order", other))
        return (int(digest(dealt.id, *pairing(key)), 16) + alike.index(key)) % 2 == 1

    def swap_sides(self, key: str, scores: list[int] | None) -> list[int] | None:
        """Convert A/B answers from the sides shown to the sides stored, or back."""
        sides = {A: B, B: A} if self.swapped(key) else {}
        return scores and [sides.get(score, score) for score in scores]

    def record(self, kind: str, **body: Any) -> Record:
        """A new record of this rater's, dated after all their others."""
        earlier = filter(None, (*self.rounds, *self.answers.values(), self.decision))
        after = max((record.at for record in earlier), default=0)
        return Record.new(kind, self.study.id, self.rater, after, **body)

    def counts(self, keys: Iterable[str]) -> dict[str, int]:
        """How many of these items were rated, and how many skipped."""
        answered = self.answers.keys() & keys
        rated = sum(bool(self.answers[key].body["scores"]) for key in answered)
        return {"rated": rated, "skipped": len(answered) - rated}

    @property
    def excluded_by_owner(self) -> bool:
        return bool(self.decision and self.decision.body["excluded"])

    def exclusion(self) -> Exclusion | None:
        """Which of the rater's answers the scores leave out, and why.

        Anyone can open a participant's link, so a later browser cannot spoil earlier work.
        """
        everything = frozenset(self.answers)
        if self.decision:
            if not self.excluded_by_owner:
                return None
            note = self.decision.body["reason"]
            return Exclusion(f"{BY_OWNER}: {note}" if note else BY_OWNER, everything)
        if not (reason := self.failure(everything)):
            return None
        browsers = {key: answer.body.get("browser") for key, answer in self.answers.items()}
        first = next(iter(browsers.values()))
        later = frozenset(key for key, browser in browsers.items() if browser != first)
        if later and not self.failure(everything - later):
            return Exclusion(f"{reason}, once another browser had joined in", later)
        return Exclusion(reason, everything)

    def failure(self, keys: Iterable[str]) -> str | None:
        """How the answers to these items fail the attention checks, if they do."""
        study, answered = self.study, self.answers.keys() & keys
        check_scores, other_scores = (
            [(self.answers[key].body["scores"] or [None])[0] for key in part]
            for part in (answered & study.checks, answered - study.checks)
        )
        return checks.failure(check_scores, other_scores, study.pairwise, study.explicit_checks)


def everyone(study: Study, store: Store, since: int = 0) -> list[Progress]:
    """Every rater, or those with a record after the store's row `since`."""
    by_rater = store.of_raters(study.id, since)
    return [Progress(study, rater, records) for rater, records in by_rater.items()]
