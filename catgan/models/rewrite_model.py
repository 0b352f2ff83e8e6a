"""The `TransferModel` of the method `rewrite`: between typed text and what its base can read."""

import copy
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from catgan.data.text.detokenize import word
from catgan.data.text.user_text import Part, is_word, splice
from catgan.device import choose_device
from catgan.errors import CatGANError
from catgan.models.pretrained.adapter import LoraSettings
from catgan.models.pretrained.base import base_of
from catgan.models.pretrained.seq2seq import ServedSeq2Seq, SharedSeq2Seq
from catgan.models.pretrained.serving import load_once
from catgan.models.rewriters.rewrite_search import Draft, RewriteSearch, RewriteSearchSettings
from catgan.models.rewriters.verdicts import ENGLISH
from catgan.models.transfer_model import Job, Rewrite, Transfer, TransferModel
from catgan.settings import parse
from catgan.storage import files
from catgan.storage.checkpoint import MANIFEST, WEIGHTS, Checkpoint

MAX_LENGTH = 24
_LONGEST_WORD = 40
_DONE, _NEUTRAL = 2.0, 2.0
"""Text with this logit for the target style is left alone. So, among several sentences, is one
with less than this for the other style."""

Turn = Callable[[Callable[[], list[Draft]]], list[Draft]]
"""Does a piece of work when its turn comes."""


class RewriteModel(TransferModel):
    """Loading one fetches its base, if this machine lacks it."""

    keeps_unknown_words = True
    slow = True

    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        super().__init__(checkpoint)
        self.tokenizer, self.max_length = ENGLISH, MAX_LENGTH
        if (base := base_of(checkpoint)) is None:
            raise CatGANError(f"{checkpoint.folder} holds no adapter.")
        with files.reading(checkpoint.folder / MANIFEST):
            shape = parse(LoraSettings, self.manifest.settings["adapter"])
            self.settings = parse(RewriteSearchSettings, self.manifest.settings["search"])
        shared = load_once(SharedSeq2Seq, base, choose_device(device))
        weights, _ = files.read_tensors(checkpoint.folder / WEIGHTS)
        with files.reading(checkpoint.folder / WEIGHTS):
            self.network = ServedSeq2Seq(shared, weights, shape, self.categories)
        self.classifier = f"{base.name.rpartition('/')[2]}, which also ranks Rewrite's attempts"
        self._turn: Turn | None = None

    def taking_turns(self, turn: Turn) -> "RewriteModel":
        """The same model, but it works on one sentence at a time."""
        twin = copy.copy(self)
        twin._turn = turn
        return twin

    def style_logits(self, texts: Sequence[str]) -> list[float]:
        return self.network.logits(texts)

    def _form(self, token: str) -> str | None:
        """The token as the base can write it, which may be without its accents."""
        bare = "".join(
            c for c in unicodedata.normalize("NFD", token) if not unicodedata.combining(c)
        )
        forms = (token, bare) if len(token) <= _LONGEST_WORD else ()
        return next((form for form in forms if self.network.can_write(word(form))), None)

    def _known(self, token: str) -> bool:
        return self._form(token) is not None

    def _knowledge(self) -> str:
        return "It reads English."

    def _block(self, lines: list[str], target: int, source: int | None) -> Iterator[Transfer]:
        for record in super()._block(lines, target, source):
            yield record | {"tokens": self.manifest.tokenizer.tokenize(record["text"])}

    def _read(self, part: Part) -> Draft:
        """Only names keep their capitals. Emoji and the like are left out."""
        typed = list(map(part.typed, range(len(part.spans))))
        headline = all(one[0].isupper() for one in typed if one[0].isalpha() and len(one) > 3)
        headline = headline and sum(one[0].isupper() for one in typed) > len(typed) / 2
        forms = {}
        for place, (token, one) in enumerate(zip(part.tokens, typed, strict=True)):
            name = (place or not part.opens) and not (headline or one.isupper() or one.islower())
            if form := self._form(one if name and one.lower() == token else token):
                forms[place] = form
        return Draft(tuple(forms.values()), tuple(forms))

    def _rewrite(self, jobs: Sequence[Job], target: int) -> list[list[Rewrite | None]]:
        search = RewriteSearch(self.network, self.vocabulary, self.settings, target)
        drafts = [list(map(self._read, job.parts)) for job in jobs]
        unsure = (own for own, job in zip(drafts, jobs, strict=True) if job.source is None)
        search.verdicts.margins(draft.words for own in unsure for draft in own)  # All in one batch.
        chosen = [
            (row, column)
            for row, job in enumerate(jobs)
            for column in _to_change(drafts[row], job.source, search)
        ]
        sources = [drafts[row][column] for row, column in chosen]
        if self._turn:
            edited = [self._turn(partial(search.rewrite, [source]))[0] for source in sources]
        else:
            edited = search.rewrite(sources)
        results: list[list[Rewrite | None]] = [[None] * len(job.parts) for job in jobs]
        for (row, column), source, draft in zip(chosen, sources, edited, strict=True):
            if draft.words != source.words:
                results[row][column] = _spliced(jobs[row].parts[column], source, draft)
        return results


def _to_change(drafts: list[Draft], source: int | None, search: RewriteSearch) -> list[int]:
    """Of several sentences, the neutral ones stay; the one most in the old style never does."""
    if source is not None and (source == search.target or len(drafts) == 1):
        return [] if source == search.target else [0]
    margins = search.verdicts.margins(draft.words for draft in drafts)
    first, *others = sorted(range(len(drafts)), key=margins.__getitem__)
    if source is None and margins[first] > _DONE:
        return []
    return [first, *(index for index in others if margins[index] < -_NEUTRAL)]


def _spliced(part: Part, source: Draft, draft: Draft) -> Rewrite:
    """What the base did not read goes back in, and new words take the old ones' letter case."""
    unread = [place for place in range(len(part.spans)) if place not in source.origins]
    tokens, origins, new, done = list[str](), list[int | None](), list[str](), 0
    for token, origin in [*zip(draft.words, draft.origins, strict=True), ("", len(part.spans))]:
        if origin is None:
            new.append(token)
            continue
        gap = range(done, origin)
        old = [part.typed(p) for p in gap if p not in unread and is_word(part.tokens[p])]
        if old and all(one.isupper() and len(one) > 1 for one in old):
            new = [one.upper() for one in new]
        elif old and done and all(one.istitle() and len(one) > 1 for one in old):
            new = [one.capitalize() for one in new]
        kept = [*(p for p in gap if p in unread), *[origin] * bool(token)]
        tokens += [*new, *(part.tokens[p] for p in kept)]
        origins += [*[None] * len(new), *kept]
        new, done = [], origin + 1
    return Rewrite(tokens, splice(part, tokens, origins, ENGLISH))
