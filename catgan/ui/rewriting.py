"""The Transfer tab's cards: the small models' at once, and a pretrained model's in its turn."""

import logging
from collections.abc import Sequence

from catgan.data.text.user_text import as_ordinary_text
from catgan.errors import CatGANError
from catgan.evaluation.transfer.outcome import Assessor
from catgan.models.catalogue import Catalogue
from catgan.models.transfer_model import EditModel
from catgan.serving import rewriting
from catgan.serving.service import WITHHELD, Service
from catgan.serving.work_queue import Job, Steps
from catgan.storage.finding import method_of
from catgan.ui.views import rewrites
from catgan.ui.views.markup import parts

_FAILED = "This model failed on your text. The server's log says why."
logger = logging.getLogger(__name__)


class Rewriting:
    """A card for each model in `names`. A visitor's text and its rewrites are screened."""

    job: Job[None]
    """The pretrained models' work, once `begin` has queued it."""

    def __init__(
        self, catalogue: Catalogue, names: Sequence[str], text: str, target: str | None
    ) -> None:
        self.catalogue, self.text, self.target = catalogue, text, target
        self._service, self._bases = Service(catalogue), catalogue.bases("transfer")
        self._service.check(text)
        self._small = [name for name in names if name not in self._bases]
        self._slow = [name for name in names if name in self._bases]
        self._cards = dict.fromkeys(names, "")
        """The card of a model that is still at work is empty."""
        self._assessor: Assessor | None = None
        self._drop_refused()
        self._rewrite_with_small_models()

    def begin(self) -> "Rewriting | str":
        """Queue the pretrained models' work. With none to wait for, return the finished cards."""
        if self._slow:
            try:
                self.job = self._service.rewrite(self._steps())
                return self
            except CatGANError as busy:
                self._give_up(self._slow, str(busy))
        return self.so_far()

    def result(self) -> str:
        if error := self.job.exception():  # Whatever it is, no card may go on saying "Writing…".
            if not (expected := isinstance(error, CatGANError)):
                logger.error("A rewrite failed.", exc_info=error)
            self._give_up(self._slow, str(error) if expected else _FAILED)
        return self.so_far()

    def so_far(self) -> str:
        """The cards as they stand."""
        cards = [card or self._waiting_card(name) for name, card in self._cards.items()]
        direction = rewrites.direction(self._assessor, bool(self.target)) if self._assessor else ""
        return rewrites.HTML.rewrites(direction, cards)

    def _waiting_card(self, name: str) -> str:
        preloader, base = self.catalogue.preloader, self._bases[name]
        if progress := preloader.downloads.get(base):
            done, total = (size // 10**6 for size in progress)
            row = parts.progress(f"Downloading {base.name}, once: {done} of {total} MB", *progress)
        else:
            row = parts.progress("Loading…" if name in preloader.pending else "Writing…")
        return rewrites.card(name, row)

    def _give_up(self, names: Sequence[str], why: str) -> None:
        self._cards |= {name: rewrites.card(name, parts.note(why)) for name in names}
        self._slow = [name for name in self._slow if name not in names]

    def _drop_refused(self) -> None:
        for name in self._slow:
            if why := rewriting.refusal(self.catalogue, name, self.text):
                self._give_up([name], why)

    def _steps(self) -> Steps[None]:
        yield from rewriting.until_loaded(self.catalogue, self._slow)
        self._drop_refused()
        self._rewrite_with_small_models()
        for name in self._slow:
            self._show(name)
            yield

    def _rewrite_with_small_models(self) -> None:
        """Fill the small models' cards, and fill them again once a better classifier has loaded."""
        catalogue = self.catalogue
        small = [catalogue.transfer(name) for name in self._small]
        ready = [catalogue.transfer(n) for n in self._slow if n in catalogue.preloader.ready]
        readers = [*ready, *sorted(small, key=lambda model: not isinstance(model, EditModel))]
        if readers and not (self._assessor and self._assessor.reader is readers[0]):
            target = readers[0].style(self.target) if self.target else None
            self._assessor = Assessor(readers[0], as_ordinary_text(self.text), target)
            for name in self._small:
                self._show(name)

    def _show(self, name: str) -> None:
        """Have a model rewrite the text, and fill its card."""
        assert self._assessor
        model, styles = self.catalogue.transfer(name), self._assessor.reader.categories
        new, old = styles[self._assessor.target], styles[1 - self._assessor.target]
        records = model.transfer(self.text, new, None if self._assessor.nothing_to_flip else old)
        has_reconstruction = (
            method_of(name) == "cross-aligned" and not self._assessor.nothing_to_flip
        )
        again = model.transfer(self.text, old, old) if has_reconstruction else []
        if any(self._service.withheld([record["text"] for record in records + again])):
            rows = [parts.note(WITHHELD)]
        else:
            rows = rewrites.rows(self._assessor, model, records)
            if has_reconstruction:
                rows.append(rewrites.HTML.reconstruction(" ".join(r["text"] for r in again)))
        self._cards[name] = rewrites.card(name, *rows)
