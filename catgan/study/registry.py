"""The studies in a store, and whether each is open and shows its results."""

from typing import NamedTuple

from catgan import paths
from catgan.errors import CatGANError
from catgan.models.store.files import read_json
from catgan.study.design import Study
from catgan.study.store import Record, Store


class State(NamedTuple):
    closed: bool = False
    hide_results: bool = False
    """Until the study closes."""

    @property
    def hidden(self) -> bool:
        return self.hide_results and not self.closed


class Registry:
    """Shipped studies are copied into the store, so their ratings outlive any later release."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._read: dict[str, Study] = {}
        found = sorted((paths.ASSETS / "studies").glob("*.json"))
        shipped = [Study.from_json(read_json(path), path) for path in found]
        self.shipped = [study.id for study in sorted(shipped, key=lambda study: study.kind)]
        for study in shipped:
            self.add(study)

    def add(self, study: Study) -> None:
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
            raise CatGANError(f"{problem} {wanted[:60]!r}. Choose from: {', '.join(found or ids)}.")
        if found[0] not in self._read:
            record = self.store.records("study", found[0])[0]
            self._read[found[0]] = Study.from_json(record.body["content"], self.store.path)
        return self._read[found[0]]

    def state(self, study: Study) -> State:
        records = self.store.records("state", study.id)
        return State(**records[-1].body) if records else State()

    def set_state(self, study: Study, **changes: bool) -> State:
        state = self.state(study)._replace(**changes)
        latest = max((record.at for record in self.store.records("state", study.id)), default=0)
        self.store.add([Record.new("state", study.id, "", latest, **state._asdict())])
        return state
