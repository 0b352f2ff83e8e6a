"""The studies in a store, and whether each is open and shows its results."""

from typing import Any, NamedTuple

from catgan import paths
from catgan.errors import CatGANError
from catgan.storage.files import read_json
from catgan.study.design import Study
from catgan.study.store import Record, Store

DEFAULT = "default.json"
"""The file of the shipped study that opens when a link names none."""


class State(NamedTuple):
    closed: bool = False
    """No round is dealt, and open ones can be finished."""
    hide_results: bool = False
    """Whether the page hides the results until the study closes."""
    stopped: bool = False
    """Not even an open round takes an answer."""
    completion_code: str = ""
    """A crowd platform's own code, which a participant gets in place of ours."""
    completion_url: str = ""
    """Where a participant is sent with that code."""
    rounds: int = 0
    """How many rounds a participant's link gives, or 0 if the owner has not said."""

    @property
    def on_platform(self) -> bool:
        """Whether participants are paid through a crowd platform, once each."""
        return bool(self.completion_code or self.completion_url)

    @property
    def hidden(self) -> bool:
        return self.hide_results and not self.closed


class Registry:
    """The shipped studies and those in a store. Opening it writes nothing.

    A shipped study is copied into the store when it is first used, so that its ratings outlive any
    later release.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        files = sorted((paths.ASSETS / "studies").glob("*.json"))
        shipped = {path: Study.from_json(read_json(path), path) for path in files}
        files.sort(key=lambda p: (p.name != DEFAULT, shipped[p].pairwise, shipped[p].kind))
        self._read = {shipped[path].id: shipped[path] for path in files}
        self.shipped = list(self._read)

    def add(self, study: Study) -> None:
        if study.id not in self.store.study_ids():
            record = Record.new("study", study.id, content=study.as_json())
            self.store.add([record._replace(id=study.id)])
        self._read[study.id] = study

    def ids(self) -> list[str]:
        """The user's studies, newest first, and then the shipped ones."""
        stored = [name for name in reversed(self.store.study_ids()) if name not in self.shipped]
        return stored + self.shipped

    def get(self, name: object) -> Study:
        """The study with this id, or with this name if only one has it."""
        if isinstance(name, str) and name in self._read:
            return self._read[name]
        ids, wanted = self.ids(), str(name).strip().lower()
        matches = [wanted] if wanted in ids else _named(wanted, ids)
        if len(matches) != 1:
            problem = "Several studies are called" if matches else "There is no study"
            choices = ", ".join(matches or ids)
            raise CatGANError(f"{problem} {wanted[:60]!r}. Choose from: {choices}.")
        if matches[0] not in self._read:
            record = self.store.records("study", matches[0])[0]
            self._read[matches[0]] = Study.from_json(record.body["content"], self.store.path)
        return self._read[matches[0]]

    def linked(self, name: object) -> Study:
        """The study that a visitor's link names, or the default if it names none.

        A name can be guessed, so the owner's studies open only by their whole id.
        """
        wanted = str(name).strip().lower()
        shipped = _named(wanted, self.shipped) if name else self.shipped
        if shipped:
            return self._read[shipped[0]]
        if wanted in self._read or wanted in self.store.study_ids():
            return self.get(wanted)
        raise CatGANError("There is no study with that id. Please check your link.")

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


def _named(name: str, ids: list[str]) -> list[str]:
    return [study_id for study_id in ids if study_id.rpartition("-")[0] == name]
