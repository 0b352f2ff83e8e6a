"""The DATA that systems are scored on: a corpus for samples, or a test for rewrites."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from catgan.data.corpus import Corpus, TransferTest
from catgan.data.loading import as_trained_on, load_corpus, load_transfer_test
from catgan.data.reading import ENCODING, Reading
from catgan.data.tables import advising_only
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError, Message, Option
from catgan.models.catalogue import Catalogue
from catgan.storage.judge import Judge


@dataclass(frozen=True)
class ScoringData:
    """The corpus and the test are each read when they are first asked for."""

    data: Corpus | str | Path
    reading: Reading
    split: str
    tokenizer: Tokenizer | None = None
    digests: Collection[str] = ()
    """The text digests of the stored systems to be scored, so that it is split as for them."""
    beside_outputs: bool = False
    """Whether a file of outputs is read too. The encoding of `reading` is then that file's."""
    keeps_capitals: bool = False
    """Whether a test that has no training text keeps its capitals, for the user's classifier."""

    @cached_property
    def corpus(self) -> Corpus:
        if isinstance(self.data, Corpus):
            return as_trained_on(self.data, self.tokenizer, self.digests)
        with self._reading() as reading:
            return load_corpus(self.data, reading, self.tokenizer, self.digests)

    @cached_property
    def test(self) -> TransferTest:
        if isinstance(self.data, Corpus):
            return TransferTest.of(self.corpus, self.split)
        tokenizer = self.tokenizer
        if self.keeps_capitals and not tokenizer and not self.has_training_text:
            tokenizer = Tokenizer(lowercase=False)
        with self._reading() as reading:
            return load_transfer_test(self.data, self.split, reading, tokenizer, self.digests)

    @cached_property
    def has_training_text(self) -> bool:
        try:
            return bool(self.corpus.train)
        except CatGANError:
            return False

    def judge(self) -> Judge | None:
        """A judge of the test's styles: fitted on the training text, or else a model's."""
        if self.has_training_text:
            return Judge.fit(self.corpus)
        styles, catalogue = {name.casefold() for name in self.test.sources}, Catalogue()
        for name in catalogue.names("transfer"):
            judge = catalogue.checkpoints[name].judge
            if judge and {category.casefold() for category in judge.categories} == styles:
                return judge
        return None

    @contextmanager
    def _reading(self) -> Iterator[Reading]:
        """The options to read DATA with. An error never advises one that does not apply to it."""
        if not self.beside_outputs:
            yield self.reading
            return
        advice = Message(
            " Save it as UTF-8. Beside a file of outputs, ",
            Option("encoding"),
            " applies to that file alone.",
        )
        with advising_only(vars(self.reading).keys() - {"encoding"}, otherwise=advice):
            yield replace(self.reading, encoding=ENCODING)
