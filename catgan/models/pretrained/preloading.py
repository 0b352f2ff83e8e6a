"""Getting a server's pretrained models ready in the background, while it serves the small ones."""

import logging
import threading
from collections.abc import Callable, Mapping

from catgan.errors import CatGANError
from catgan.models.pretrained.base import LOADING, MEGABYTES, Base

logger = logging.getLogger(__name__)


class Preloader:
    """A model's name is in `pending` while it loads, and then in `ready` or `problems`."""

    def __init__(self) -> None:
        self.pending: set[str] = set()
        self.ready: set[str] = set()
        self.problems: dict[str, str] = {}
        self._bases: Mapping[str, Base] = {}
        self._download_errors: dict[Base, str] = {}
        self._fetching: set[Base] = set()
        self._may_fetch, self._lock = False, threading.Lock()
        self.downloads: dict[Base, tuple[int, int]] = {}
        """For each download under way: the bytes so far of its largest file, and its size."""

    def expect(self, bases: Mapping[str, Base], fetch: bool) -> None:
        """Mark models as pending, before the first visitor can come. `bases` is by model name."""
        self._bases, self.pending, self._may_fetch = bases, set(bases), fetch
        self._fetching = {base for base in set(bases.values()) if fetch and not base.folder()}

    def start(self, load: Callable[[str], object]) -> threading.Thread:
        """Call `load` with the name of each expected model, in a new thread."""
        return self._start(self._bases, load)

    def request(self, name: str, base: Base, load: Callable[[str], object]) -> str | None:
        """Start loading a model that was not expected, once. Return why not, if it cannot load."""
        with self._lock:
            if name not in {*self.pending, *self.ready, *self.problems}:
                if not base.folder():
                    if base in self._download_errors or not (self._may_fetch and base.on_hub):
                        return self._why_missing(base)
                    self._fetching.add(base)
                self.pending.add(name)
                self._start({name: base}, load)
            problem = self.problems.get(name)
            return self._why_missing(base) if problem and not base.folder() else problem

    def _start(self, bases: Mapping[str, Base], load: Callable[[str], object]) -> threading.Thread:
        thread = threading.Thread(target=self._work, args=(bases, load), daemon=True)
        thread.start()
        return thread

    def _work(self, bases: Mapping[str, Base], load: Callable[[str], object]) -> None:
        for name, base in bases.items():
            try:
                if base in self._fetching:
                    self._fetch(base)
                if not base.folder():
                    raise CatGANError(self._why_missing(base))
                with LOADING:
                    load(name)
                self.ready.add(name)
            except Exception as error:  # No failure may stop the other models from loading.
                exiting = not threading.main_thread().is_alive()
                if not exiting and str(error) not in self.problems.values():
                    logger.warning("%s", error)
                self.problems[name] = str(error)
            self.pending.discard(name)

    def _fetch(self, base: Base) -> None:
        logger.info("Fetching %s. The small models are ready meanwhile.", base.name)

        def record_progress(done: int, total: int) -> None:
            if (total, done) > self.downloads.get(base, (0, 0))[::-1]:
                self.downloads[base] = done, total

        try:
            base.ensure_present(record_progress)
        except CatGANError as error:
            self._download_errors[base] = f" {str(error).rstrip('.')}."
        finally:
            self._fetching.discard(base)
            self.downloads.pop(base, None)

    def obstacle(self, base: Base) -> str | None:
        """Why a visitor cannot use this base now, and what to do about it."""
        if base in self._fetching:
            return f"The pretrained models' base, {base.name}, is being downloaded."
        return None if base.folder() else self._why_missing(base)

    def _why_missing(self, base: Base) -> str:
        cure = "run “catgan fetch”" if base.on_hub else "set CATGAN_BASES to the folder above it"
        size = f" ({MEGABYTES[base.name]} MB)" if base.name in MEGABYTES else ""
        return (
            f"The pretrained models write far better than the small ones, and need {base.name}"
            f"{size}, which is not on this machine.{self._download_errors.get(base, '')} "
            f"To get them, {cure} and start the page again."
        )
