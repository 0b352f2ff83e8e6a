"""A visitor's rewrites: the small models' at once, and a pretrained model's when its turn comes."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

from catgan.data.text.user_text import split_parts
from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.models.rewrite_model import MAX_LENGTH, RewriteModel
from catgan.models.rewriters.verdicts import ENGLISH
from catgan.models.transfer_model import EditModel, Transfer, TransferModel
from catgan.ui.views import rewrites
from catgan.ui.views.markup import parts

MAX_CHARACTERS, MAX_SENTENCES = 400, 5
"""For a pretrained model."""
MAX_WAITING = 12
_TURNS = ThreadPoolExecutor(1, "rewriting")
_PLACES = threading.Semaphore(MAX_WAITING)
_BUSY = "Too many people are rewriting just now. Try again in a moment."
_FAILED = "This model failed on your text. The server's log says why."
_POLL = 0.2
logger = logging.getLogger(__name__)


def too_long(text: str) -> str | None:
    """Why a pretrained model will not take this text."""
    found = sum(len(split_parts(line, ENGLISH, MAX_LENGTH)) for line in text.splitlines())
    if len(text) <= MAX_CHARACTERS and found <= MAX_SENTENCES:
        return None
    return (
        f"Here this model takes at most {MAX_SENTENCES} sentences and {MAX_CHARACTERS} characters. "
        "For more, use the command catgan transfer."
    )


def in_turns(model: TransferModel, job: "Rewriting | None" = None) -> TransferModel:
    """All visitors share one worker, a sentence at a time, so a long text holds nobody up."""

    def turn(work: Any) -> Any:
        found = _TURNS.submit(lambda: None if job and job.cancelled else work()).result()
        if found is None:
            raise CancelledError
        return found

    return model.taking_turns(turn) if isinstance(model, RewriteModel) else model


def _refusal(catalogue: Catalogue, name: str, text: str) -> str | None:
    """Why a pretrained model will not rewrite this. If it will, it starts to get ready."""
    return too_long(text) or catalogue.request(name)


def rewritten(catalogue: Catalogue, name: str, text: str, target: str) -> list[Transfer]:
    """By a pretrained model, for a caller who waits for a turn but not for a download."""
    if why := _refusal(catalogue, name, text) or catalogue.obstacle(name):
        raise CatGANError(why)
    if not _PLACES.acquire(blocking=False):
        raise CatGANError(_BUSY)
    try:
        return in_turns(catalogue.transfer(name)).transfer(text, target)
    finally:
        _PLACES.release()


class Rewriting:
    """The cards of `names`. Once begun, `done` is set when the pretrained ones are there too."""

    def __init__(
        self, catalogue: Catalogue, names: Sequence[str], text: str, target: str | None
    ) -> None:
        self.catalogue, self.names, self.text, self.target = catalogue, names, text, target
        self.done, self.cancelled = threading.Event(), False
        self._bases = catalogue.bases("transfer")
        self._slow = [name for name in names if name in self._bases]
        self._cards, self._shown = dict.fromkeys(names, ""), ""
        self._opinion: rewrites.Opinion | None = None
        for name in list(self._slow):
            if why := _refusal(catalogue, name, text):
                self._give_up(name, why)
        self._judge_small()
        self._show_waiting()

    @property
    def draft(self) -> "Rewriting":
        """It is both the view and the work behind it."""
        return self

    def begin(self) -> "Rewriting | str":
        """The finished cards, if there is nothing to wait for."""
        if self._slow and _PLACES.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True).start()
            return self
        for name in list(self._slow):
            self._give_up(name, _BUSY)
        return self._html()

    def cancel(self) -> None:
        self.cancelled = True

    def so_far(self) -> str:
        """Nothing if it is as it last was."""
        last, self._shown = self._shown, self._html()
        return "" if self._shown == last else self._shown

    def result(self) -> str:
        self.done.wait()
        return self._html()

    def _html(self) -> str:
        return rewrites.laid_out(self._opinion.direction() if self._opinion else "", self._cards)

    def _give_up(self, name: str, why: str) -> None:
        self._slow.remove(name)
        self._cards[name] = rewrites.card(name, parts.note(why))

    def _judge_small(self) -> None:
        """By the best classifier that is at hand. Nothing changes unless that is a new one."""
        catalogue, bases = self.catalogue, self._bases
        small = {name: catalogue.transfer(name) for name in self.names if name not in bases}
        ready = [catalogue.transfer(n) for n in self._slow if n in catalogue.preloader.ready]
        readers = [*ready, *sorted(small.values(), key=lambda m: not isinstance(m, EditModel))]
        if readers and not (self._opinion and self._opinion.reader is readers[0]):
            opinion = rewrites.Opinion(readers[0], self.text, self.target)
            self._opinion, self._cards = opinion, self._cards | opinion.cards(small)

    def _show_waiting(self) -> None:
        preloader, bases = self.catalogue.preloader, self._bases
        for name in self._slow:
            if progress := preloader.downloads.get(bases[name]):
                row = rewrites.HTML.waiting(f"Downloading {bases[name].name}, once:", *progress)
            else:
                row = rewrites.HTML.waiting("Loading…" if name in preloader.pending else "Writing…")
            self._cards[name] = rewrites.card(name, row)

    def _work(self) -> None:
        preloader = self.catalogue.preloader
        try:
            while not (self.cancelled or preloader.pending.isdisjoint(self._slow)):
                self._show_waiting()
                self.done.wait(_POLL)
            for name in list(self._slow):
                if why := self.catalogue.request(name):
                    self._give_up(name, why)
            if not self.cancelled:
                self._show_waiting()
                self._judge_small()
                models = {n: in_turns(self.catalogue.transfer(n), self) for n in self._slow}
                self._cards |= self._opinion.cards(models) if self._opinion else {}
        except CancelledError:
            pass
        except Exception as error:  # Whatever it is, no card may go on saying "Writing…".
            if not (known := isinstance(error, CatGANError)):
                logger.exception("A rewrite failed.")
            for name in list(self._slow):
                self._give_up(name, str(error) if known else _FAILED)
        finally:
            _PLACES.release()
            self.done.set()
