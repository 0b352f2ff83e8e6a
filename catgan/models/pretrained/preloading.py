"""Getting a server's pretrained models ready behind its back, while it serves the small ones."""

import logging
import threading
from collections.abc import Callable, Mapping

from catgan.errors import CatGANError
from catgan.models.pretrained.base import Base

logger = logging.getLogger(__name__)


class Preloader:
    def __init__(self) -> None:
        self.started = False
        self.fetching: set[Base] = set()
        self.problems: dict[Base, str] = {}

    def start(
        self, bases: Mapping[str, Base], load: Callable[[str], object], fetch: bool
    ) -> threading.Thread:
        """`bases` are those of the models to `load`, by the models' names."""
        self.fetching = {base for base in bases.values() if fetch and not base.folder()}
        self.started = True
        thread = threading.Thread(target=self._work, args=(bases, load), daemon=True)
        thread.start()
        return thread

    def _work(self, bases: Mapping[str, Base], load: Callable[[str], object]) -> None:
        for name, base in bases.items():
            if base in self.problems or not (base in self.fetching or base.folder()):
                continue
            try:
                base.fetch()
                self.fetching.discard(base)
                load(name)
            except CatGANError as error:
                self.problems[base] = str(error)
                logger.warning("%s", self.obstacle(base) if not base.folder() else error)
            finally:
                self.fetching.discard(base)

    def obstacle(self, base: Base) -> str | None:
        """Why a visitor cannot use this base now, and what to do about it."""
        if base in self.fetching:
            return f"The pretrained models' base, {base.name}, is being downloaded."
        if base.folder():
            return None
        cure = "catgan fetch" if base.on_hub else "move it back, or set CATGAN_BASES"
        said = f" {self.problems[base]}" if base in self.problems else ""
        return (
            f"The pretrained models, which write far better, need {base.name}, and it is not on "
            f"this machine.{said.rstrip('.')}{'.' * bool(said)} To get it: {cure}"
        )
