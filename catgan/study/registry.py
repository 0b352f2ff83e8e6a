"""The studies in a store, and whether each is open and shows its results."""

from typing import Any, NamedTuple

from catgan import paths
from catgan.errors import CatGANError
from catgan.storage.files import read_json
from catgan.study.design import Study
from catgan.study.store import Record, Store

DEFAULT = "default.json"
"""Of the shipped studies, the one in this file comes first."""


class UnknownStudy(CatGANError):
    """Its message lists the studies, so it is for the owner only."""


class State(NamedTuple):
    closed: bool = False
    """No round is dealt, and open ones can be finished."""
    hide_results: bool = False
    """Until the study closes."""
    stopped: bool = False
    """Not even an open round takes an answer."""
    completion_code: str = ""
    """A crowd platform's own code, which everyone gets in place of one of ours."""
    completion_url: str = ""
    """Where a rater is sent after a round."""

    @property
    def hidden(self) -> bool:
        return self.hide_results and not self.closed


class Registry:
    """Opening it writes nothing.

    A shipped study is copied into the store when it is first used, so that its ratings outlive any
    later release.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        found = sorted((paths.ASSETS / "studies").glob("*.json"))
        shipped = {path: Study.from_json(read_json(path), path) for path in found}
        found.sort(key=lambda p: (p.name != DEFAULT, shipped[p].pairwise, shipped[p].kind))
        self._read = {shipped[path].id: shipped[path] for path in found}
        self.shipped = list(self._read)

    def add(self, study: Study) -> None:
        if study.id not in self.store.study_ids():
            record = Record.new("study", study.id, content=study.as_json())
            self.store.add([record._replace(id=study.id)])
        self._read[study.id] = study

    def ids(self) -> list[str]:
        """The user's studies, newest first, and then the shipped ones."""
        own = [name for name in reversed(self.store.study_ids()) if name not in self.shipped]
        return own + self.shipped

    def get(self, name: object) -> Study:
        """By its id, or by its name if only one study has that."""
        if isinstance(name, str) and name in self._read:
            return self._read[name]
        ids, wanted = self.ids(), str(name).strip().lower()
        found = [i for i in ids if i == wanted] or [
            i for i in ids if i.rpartition("-")[0] == wanted
        ]
        if len(found) != 1:
            problem = "Several studies are called" if found else "There is no study"
            choices = ", ".join(found or ids)
            raise UnknownStudy(f"{problem} {wanted[:60]!r}. Choose from: {choices}.")
        if found[0] not in self._read:
            record = self.store.records("study", found[0])[0]
            self._read[found[0]] = Study.from_json(record.body["content"], self.store.path)
        return self._read[found[0]]

    def default(self) -> Study:
        """The first that is open, if any is."""
        if not (ids := self.ids()):
            raise CatGANError("There is no study yet. Make one with: catgan study create")
        return next((s for s in map(self.get, ids) if not self.state(s).closed), self.get(ids[0]))

    def state(self, study: Study) -> State:
        records = self.store.records("state", study.id)
        return State(**records[-1].body) if records else State()

    def set_state(self, study: Study, **changes: Any) -> State:
        state = self.state(study)._replace(**changes)
        latest = max((record.at for record in self.store.records("state", study.id)), default=0)
        body = {name: value for name, value in state._asdict().items() if value}
        self.add(study)
        self.store.add([Record.new("state", study.id, "", latest, **body)])
        return state
