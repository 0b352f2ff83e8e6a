"""What a study's owner does from their own computer, with or without a Space's mirror."""

import json
import math
import re
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import urlsplit

from catgan.errors import CatGANError, whole_number
from catgan.storage.overwriting import OutputFile
from catgan.study.design import CHECK, Study
from catgan.study.mirror import HubMirror
from catgan.study.progress import Progress, everyone, rater_id
from catgan.study.registry import Registry
from catgan.study.store import Record, Store

CHARACTERS_A_SECOND, SECONDS_A_QUESTION, SECONDS_TO_START = 15, 4, 45
"""For the estimate of a round's length. They are assumed, and not measured on people."""
MAX_ROUNDS = 100
Round = dict[str, Any]


def payment(code: str | None, url: str | None, rounds: int | None) -> dict[str, Any]:
    """The changes to a study's `State` that these options ask for. An empty one is removed."""
    if url and not (url.lower().startswith(("http://", "https://")) and urlsplit(url).netloc):
        raise CatGANError("The completion address must start with https://")
    changes = {
        "completion_code": code and code.strip(),
        "completion_url": url and url.strip(),
        "rounds": rounds and whole_number("The number of rounds", rounds, 0, MAX_ROUNDS),
    }
    return {name: value for name, value in changes.items() if value is not None}


class Owner:
    """The owner's actions. From a mirror they read everything, and send studies and decisions."""

    def __init__(self, folder: Path, repo: str | None = None) -> None:
        self.store = Store(folder)
        self.registry = Registry(self.store)
        self.mirror = HubMirror(self.store, repo) if repo else None
        if self.mirror:
            self.mirror.pull()

    def choose(self, name: str | None) -> Study:
        """The study named, or else the only one that has answers, or the newest if none has."""
        if name:
            return self.registry.get(name)
        ids = self.registry.ids()
        rated = [study for study in ids if self.store.count(study)] or ids[:1]
        if len(rated) != 1:
            raise CatGANError(f"Name the study. Choose from: {', '.join(rated) or 'none yet'}.")
        return self.registry.get(rated[0])

    def add(self, study: Study, out: OutputFile | None = None, **state: Any) -> None:
        """Store a study, write it to `out`, and send it to the mirror. A new one hides results."""
        if out:
            out.write(f"{json.dumps(study.as_json(), indent=1, ensure_ascii=False)}\n".encode())
        if study.id not in self.registry.ids():
            state = {"hide_results": True} | state
        if state:
            self.registry.set_state(study, **state)
        self.publish(study)

    def publish(self, study: Study) -> None:
        """Send the study to the mirror, with its items and their key."""
        self.registry.add(study)
        if self.mirror:
            self.mirror.publish(study.id)

    def is_published(self, study: Study) -> bool:
        """Whether the Space behind the mirror has the study."""
        if self.mirror is None:
            return False
        return study.id in self.registry.shipped or self.mirror.repo in self.store.mirrors(study.id)

    def change(self, study: Study, **state: Any) -> None:
        """Change the study's state. One that was never published stays on this computer."""
        if state:
            self.registry.set_state(study, **state)
        if self.is_published(study):
            self.publish(study)

    def find_rater(self, study: Study, who: str) -> Progress:
        """Find by participant id, rater id or completion code. A forgotten rater has no rounds."""
        dealt = self.store.records("round", study.id)
        by_code = (record.rater for record in dealt if record.body["code"] == _plain_code(who))
        for rater in (rater_id(study.id, who.strip()), who.strip(), *by_code):
            if records := self.store.of_rater(study.id, rater):
                return Progress(study, rater, records)
        raise CatGANError(
            f"{study.id} has no rater with the participant id, rater id or completion code "
            f"{who[:64]!r}. To list them, run: catgan study raters {study.id}"
        )

    def exclude(self, study: Study, who: str, excluded: bool = True, reason: str = "") -> Progress:
        """Leave a rater out of the scores or put them in, whatever the attention checks say."""
        progress = self.find_rater(study, who)
        if progress.forgotten:
            raise CatGANError("That rater has been forgotten, and has no ratings.")
        progress.take(decision := progress.record("exclude", excluded=excluded, reason=reason))
        self.store.add([decision])
        self.change(study)
        return progress

    def forget(self, study: Study, who: str) -> Progress:
        """Erase a rater, and return what was erased. If the mirror fails, a repeat finishes it."""
        progress = self.find_rater(study, who)
        if not progress.forgotten:
            self.store.add([Record.new("forget", study.id, progress.rater)])
        try:
            self.change(study)
            if self.mirror:
                self.mirror.erase()
        except CatGANError as error:
            raise CatGANError(
                f"{error} The rater is erased here, but not yet there. Run this again, with "
                f"{progress.rater} as the rater."
            ) from None
        return progress

    def studies_of(self, participant: str) -> list[str]:
        """The ids of the studies in which a participant has had a round."""
        return [
            study
            for study in self.store.study_ids()
            if participant and self.store.records("round", study, rater_id(study, participant))
        ]

    def rounds(self, study: Study) -> list[Round]:
        raters = everyone(study, self.store)
        return [_summary(progress, dealt) for progress in raters for dealt in progress.rounds]

    def verify(self, code: str) -> Round:
        """What the rater who was given this completion code did in that round."""
        wanted = _plain_code(code)
        for dealt in self.store.records("round"):
            if dealt.body["code"] == wanted:
                study = self.registry.get(dealt.study)
                records = self.store.of_rater(study.id, dealt.rater)
                return _summary(Progress(study, dealt.rater, records), dealt)
        for state in self.store.records("state"):
            if wanted and _plain_code(state.body.get("completion_code", "")) == wanted:
                raise CatGANError(
                    "Everyone who finishes gets that code. To see who did, run: "
                    f"catgan study raters {state.study}"
                )
        raise CatGANError(f"No round has the completion code {code[:40]!r}.")

    def describe(self, study: Study) -> dict[str, Any]:
        state = self.registry.state(study)
        openness = "open, results hidden" if state.hidden else "open"
        return {
            "id": study.id,
            "kind": study.kind,
            "pairwise": study.pairwise,
            "models": study.models,
            "items": sum(item.model != CHECK for item in study.items),
            "answers": sum(len(progress.answers) for progress in everyone(study, self.store)),
            "state": "closed" if state.closed else openness,
            "link": f"/rate?study={study.id}",
            "results_link": f"/?tab=scores&rating={study.id}",
            "on_platform": state.on_platform,
            "paid_rounds": state.rounds or (1 if state.on_platform else None),
            **_effort(study),
        }


def _effort(study: Study) -> dict[str, float]:
    """How much rating the study needs if nobody skips or is excluded."""
    items = [study.twins[key][0] for keys in study.cells.values() for key in keys]
    round_size = min(study.round_items, len(items))
    rounds = math.ceil(len(items) * study.raters / round_size)
    characters = fmean(len(item.source + item.text + item.other_text) for item in items)
    seconds = characters / CHARACTERS_A_SECOND + SECONDS_A_QUESTION * len(study.questions)
    minutes = math.ceil((SECONDS_TO_START + (round_size + study.round_checks) * seconds) / 60)
    return {"rounds": rounds, "minutes_a_round": minutes, "hours": round(rounds * minutes / 60, 1)}


def _summary(progress: Progress, dealt: Record) -> Round:
    """One round. `pay` and `excluded` depend on no other round, but `in_scores` may."""
    keys, exclusion = dealt.body["items"], progress.exclusion()
    answers = [progress.answers[key] for key in keys if key in progress.answers]
    counts, complete = progress.counts(keys), len(answers) == len(keys)
    in_scores = not exclusion or exclusion.items.isdisjoint(keys)
    is_to_blame = not in_scores and (progress.excluded_by_owner or progress.failure(keys))
    return {
        "study": dealt.study,
        "rater": dealt.rater,
        "participant": dealt.body["participant"],
        "code": dealt.body["code"],
        "complete": complete,
        "pay": complete and counts["rated"] > 0,
        **counts,
        "seconds": round(max((answer.at for answer in answers), default=dealt.at) - dealt.at),
        "browsers": len({answer.body.get("browser") for answer in answers}),
        "in_scores": in_scores,
        "excluded": exclusion.reason if exclusion and is_to_blame else None,
    }


def _plain_code(typed: str) -> str:
    return re.sub(r"[\s-]", "", typed).upper()
