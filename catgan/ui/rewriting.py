"""The Transfer tab's cards: the small models' at once, and a pretrained model's in its turn."""

import copy
import logging
from collections.abc import Mapping, Sequence

from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.models.transfer_model import EditModel, Transfer, TransferModel
from catgan.serving import rewriting
from catgan.serving.service import MAX_REWRITING_JOBS, WITHHELD, Service
from catgan.serving.work_queue import Job, Steps
from catgan.ui.views import rewrites
from catgan.ui.views.markup import parts

MAX_WAITING = MAX_REWRITING_JOBS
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
        self._cards, self._last_frame = dict.fromkeys(names, ""), ""
        """The card of a model that is still at work is empty."""
        self._opinion: rewrites.Opinion | None = None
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
        return self._html()

    def so_far(self) -> str:
        previous, self._last_frame = self._last_frame, self._html()
        return "" if self._last_frame == previous else self._last_frame

    def result(self) -> str:
        if error := self.job.exception():  # Whatever it is, no card may go on saying "Writing…".
            if not (expected := isinstance(error, CatGANError)):
                logger.error("A rewrite failed.", exc_info=error)
            self._give_up(self._slow, str(error) if expected else _FAILED)
        return self._html()

    def _html(self) -> str:
        cards = {name: card or self._waiting_card(name) for name, card in self._cards.items()}
        return rewrites.laid_out(self._opinion.direction() if self._opinion else "", cards)

    def _waiting_card(self, name: str) -> str:
        preloader, base = self.catalogue.preloader, self._bases[name]
        if progress := preloader.downloads.get(base):
            row = rewrites.HTML.waiting(f"Downloading {base.name}, once:", *progress)
        else:
            row = rewrites.HTML.waiting("Loading…" if name in preloader.pending else "Writing…")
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
        if opinion := self._opinion:
            records = {}
            for name in self._slow:
                model = self.catalogue.transfer(name)
                steps = rewriting.by_sentence(model, self.text, opinion.wanted, opinion.other)
                records[name] = yield from steps
            self._show(opinion, records)

    def _rewrite_with_small_models(self) -> None:
        """The best classifier that is loaded judges them, so a better one has them done again."""
        catalogue = self.catalogue
        small = {name: catalogue.transfer(name) for name in self._small}
        ready = [catalogue.transfer(n) for n in self._slow if n in catalogue.preloader.ready]
        readers = [*ready, *sorted(small.values(), key=lambda m: not isinstance(m, EditModel))]
        if readers and not (self._opinion and self._opinion.reader is readers[0]):
            opinion = rewrites.Opinion(readers[0], self.text, self.target)
            records = {
                name: model.transfer(self.text, opinion.wanted, opinion.other)
                for name, model in small.items()
            }
            self._show(opinion, records)
            self._opinion = opinion

    def _show(self, opinion: rewrites.Opinion, records: Mapping[str, list[Transfer]]) -> None:
        models = {}
        for name, lines in records.items():
            if any(self._service.withheld([line["text"] for line in lines])):
                self._cards[name] = rewrites.card(name, parts.note(WITHHELD))
            else:
                models[name] = self._answering(name, opinion.wanted, lines)
        if models:
            self._cards |= opinion.cards(models)

    def _answering(self, name: str, wanted: str, lines: list[Transfer]) -> TransferModel:
        """The model, made to answer with `lines`, because `Opinion.cards` asks it for them.

        Anything else that a card asks of it, such as a reconstruction, is screened.
        """
        model = self.catalogue.transfer(name)

        def transfer(text: str, target: str, source: str | None = None) -> list[Transfer]:
            if target == wanted:
                return lines
            records = model.transfer(text, target, source)
            withheld = any(self._service.withheld([record["text"] for record in records]))
            return [records[0] | {"text": WITHHELD}] if withheld else records

        answering = copy.copy(model)
        answering.transfer = transfer  # type: ignore[method-assign]
        return answering
