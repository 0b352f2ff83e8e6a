"""Getting a server's pretrained models ready in the background, while it serves the small ones."""

import logging
import threading
from collections.abc import Callable, Mapping

from catgan.errors import CatGANError
from catgan.models.pretrained.base import Base

logger = logging.getLogger(__name__)


class Preloader:
    """A model is `pending`, and then `ready` or among the `problems`."""

    def __init__(self) -> None:
        self.pending: set[str] = set()
        self.ready: set[str] = set()
        self.problems: dict[str, str] = {}
        self._bases: Mapping[str, Base] = {}
        self._unfetched: dict[Base, str] = {}
        self._fetching: set[Base] = set()

    def expect(self, bases: Mapping[str, Base], fetch: bool) -> None:
        """`bases` are by the names of their models. Call it before the first visitor can come."""
        self._bases, self.pending = bases, set(bases)
        self._fetching = {base for base in set(bases.values()) if fetch and not base.folder()}

    def start(self, load: Callable[[str], object]) -> threading.Thread:
        thread = threading.Thread(target=self._work, args=(load,), daemon=True)
        thread.start()
        return thread

    def _work(self, load: Callable[[str], object]) -> None:
        for name, base in self._bases.items():
            try:
                if base in self._fetching:
                    self._fetch(base)
                load(name)
                self.ready.add(name)
            except Exception as error:  # Whatever it is, the small models go on.
                if str(error) not in self.problems.values():
                    logger.warning("%s", error)
                self.problems[name] = str(error)
            self.pending.discard(name)

    def _fetch(self, base: Base) -> None:
        logger.info("Fetching %s for the pretrained models. The small ones are ready.", base.name)
        try:
            base.fetch()
        except CatGANError as error:
            self._unfetched[base] = f" {str(error).rstrip('.')}."
        finally:
            self._fetching.discard(base)

    def obstacle(self, base: Base) -> str | None:
        """Why a visitor cannot use this base now, and what to do about it."""
        if base in self._fetching:
            return f"The pretrained models' base, {base.name}, is being downloaded."
        if base.folder():
            return None
        cure = "run “catgan fetch”" if base.on_hub else "set CATGAN_BASES to the folder above it"
        return (
            f"The pretrained models write far better than the small ones, and need {base.name}, "
            f"which is not on this machine.{self._unfetched.get(base, '')} To get them, {cure} "
            "and start the page again."
        )
