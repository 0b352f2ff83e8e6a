"""What a study's owner does from their own computer, with or without a Space's mirror."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from catgan.errors import CatGANError
from catgan.study import effort, report, roster
from catgan.study.design import CHECK, Study
from catgan.study.mirror import HubMirror
from catgan.study.progress import Progress, rater_id
from catgan.study.registry import Registry
from catgan.study.report import Report
from catgan.study.store import Record, Store


def completion(code: str | None, url: str | None) -> dict[str, str]:
    """The changes of state for a crowd platform's code and address. An empty one is removed."""
    if url and not (url.lower().startswith(("http://", "https://")) and urlsplit(url).netloc):
        raise CatGANError("The completion address must start with https://")
    given = {"completion_code": code, "completion_url": url}
    return {name: value.strip() for name, value in given.items() if value is not None}


class Owner:
    """With `repo`, all its records are read, and only studies and decisions are sent back."""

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

    def change(self, study: Study, **state: Any) -> None:
        self.registry.add(study)
        if state:
            self.registry.set_state(study, **state)
        if self.mirror:
            self.mirror.publish(study.id)

    def exclude(self, study: Study, who: str, excluded: bool = True, reason: str = "") -> Progress:
        progress = roster.find(study, self.store, who)
        if progress.forgotten:
            raise CatGANError("That rater has been forgotten, and has no ratings.")
        progress.take(decision := progress.record("exclude", excluded=excluded, reason=reason))
        self.store.add([decision])
        self.change(study)
        return progress

    def forget(self, study: Study, who: str) -> Progress:
        """Returns what was erased. If the mirror fails midway, doing this again finishes it."""
        progress = roster.find(study, self.store, who)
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
        return [
            study.id
            for study in map(self.registry.get, self.store.study_ids())
            if participant and self.store.records("round", study.id, rater_id(study, participant))
        ]

    def open_rounds(self, study: Study) -> int:
        return sum(not one["complete"] for one in roster.rounds(study, self.store))

    def describe(self, study: Study) -> dict[str, Any]:
        state = self.registry.state(study)
        return {
            "id": study.id,
            "kind": study.kind,
            "pairwise": study.pairwise,
            "models": study.models,
            "items": sum(item.model != CHECK for item in study.items),
            "answers": self.store.count(study.id),
            "state": "closed"
            if state.closed
            else "open, results hidden"
            if state.hidden
            else "open",
            "link": f"/rate?study={study.id}",
            **effort.needed(study)._asdict(),
        }

    def report(self, name: str | None) -> Report:
        return report.of_study(self.choose(name), self.store)

    def verify(self, code: str) -> dict[str, Any]:
        return roster.verify(self.registry, code)
