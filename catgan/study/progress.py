"""One rater's rounds and answers, and what follows from them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from catgan.study import screening
from catgan.study.design import A, B, Study
from catgan.study.store import Record, Store


def digest(*words: str) -> str:
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]


def rater_id(study: Study, participant: str, token: str = "") -> str:
    """It reveals neither, and is another in each study."""
    return digest(study.id, f"participant {participant}" if participant else f"token {token}")


class Exclusion(NamedTuple):
    reason: str
    items: frozenset[str]
    """Whose answers do not count."""


@dataclass
class Progress:
    study: Study
    rater: str
    participant: str
    rounds: list[Record]
    answers: dict[str, Record]
    """By item. A correction replaces the answer before it."""
    first_answered: dict[str, float] = field(default_factory=dict)
    decision: Record | None = None
    """The owner's latest `exclude`."""
    forgotten: bool = False

    @classmethod
    def of(cls, study: Study, rater: str, records: Iterable[Record]) -> "Progress":
        progress = cls(study, rater, "", [], {})
        for record in records:
            progress.take(record)
        return progress

    def take(self, record: Record) -> None:
        """Records come oldest first."""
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
        """Later corrections do not move it."""
        times = [self.first_answered.get(key) for key in dealt.body["items"]]
        return None if None in times else max(filter(None, times))

    def handle(self, key: str) -> str:
        """What this rater's browser calls the item."""
        return digest(self.round_of(key).id, key)

    def key_of(self, handle: str) -> str | None:
        dealt = ((r.id, key) for r in reversed(self.rounds) for key in r.body["items"])
        return next((key for salt, key in dealt if digest(salt, key) == handle), None)

    def version(self, key: str) -> str:
        """Names the item's present answer. Empty if it has none, or one from before versions."""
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

    def turned(self, key: str, scores: list[int] | None) -> list[int] | None:
        """Scores as they are stored from scores as they are shown, and the reverse."""
        sides = {A: B, B: A} if self.swapped(key) else {}
        return scores and [sides.get(score, score) for score in scores]

    def record(self, kind: str, **body: Any) -> Record:
        earlier = filter(None, (*self.rounds, *self.answers.values(), self.decision))
        after = max((record.at for record in earlier), default=0)
        return Record.new(kind, self.study.id, self.rater, after, **body)

    def exclusion(self) -> Exclusion | None:
        """Anyone can open a participant's link, so a later browser may not spoil earlier work."""
        everything = frozenset(self.answers)
        if self.decision and self.decision.body["excluded"]:
            why = self.decision.body["reason"]
            return Exclusion("was excluded by the owner" + f": {why}" * bool(why), everything)
        if not (reason := self._failure(everything)):
            return None
        browsers = {key: answer.body.get("browser") for key, answer in self.answers.items()}
        first = next(iter(browsers.values()))
        later = frozenset(key for key, browser in browsers.items() if browser != first)
        if later and not self._failure(everything - later):
            return Exclusion(f"{reason}, once another browser had joined in", later)
        return Exclusion(reason, everything)

    def _failure(self, keys: frozenset[str]) -> str | None:
        checks, others = (
            [(self.answers[key].body["scores"] or [None])[0] for key in part]
            for part in (keys & self.study.checks, keys - self.study.checks)
        )
        return screening.failure(checks, others, self.study.pairwise)


def everyone(study: Study, store: Store, since: int = 0) -> list[Progress]:
    """Every rater, or those with a record after the store's row `since`."""
    return [Progress.of(study, *found) for found in store.of_raters(study.id, since).items()]
