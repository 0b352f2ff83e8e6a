"""What a study's owner does from their own computer, with or without a Space's mirror."""

from pathlib import Path
from typing import Any

from catgan.errors import CatGANError
from catgan.study import ratings
from catgan.study.design import CHECK, Study
from catgan.study.mirror import HubMirror, Mirror
from catgan.study.registry import Registry
from catgan.study.report import Report, analyse
from catgan.study.sessions import Sessions
from catgan.study.store import Store


class Owner:
    """With `repo`, all its records are read, and only studies and their states are sent back."""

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

    def change(self, study: Study, **state: bool) -> None:
        if state:
            self.registry.set_state(study, **state)
        if self.mirror:
            self.mirror.publish(study.id)

    def describe(self, study: Study) -> dict[str, Any]:
        state, items = self.registry.state(study), [i for i in study.items if i.model != CHECK]
        return {
            "id": study.id,
            "kind": study.kind,
            "models": sorted({item.model for item in items}),
            "items": len(items),
            "answers": self.store.count(study.id),
            "state": "closed"
            if state.closed
            else "open, results hidden"
            if state.hidden
            else "open",
            "link": f"/rate?study={study.id}",
        }

    def report(self, name: str | None) -> Report:
        study = self.choose(name)
        return analyse(ratings.of_study(study, self.store), study)

    def verify(self, code: str) -> dict[str, Any]:
        return Sessions(self.registry, Mirror()).verify(code)
