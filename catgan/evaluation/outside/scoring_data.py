"""The DATA that systems are scored on: a corpus for samples, or a test for rewrites."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from catgan.data.corpus import Corpus, TransferTest
from catgan.data.loading import load_corpus, load_transfer_test
from catgan.data.reading import Reading
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError, Option
from catgan.models.catalogue import Catalogue
from catgan.storage.judge import Judge


@dataclass(frozen=True)
class ScoringData:
    """Each form is read when it is first asked for."""

    data: str | Path
    reading: Reading
    split: str
    tokenizer: Tokenizer | None = None
    digests: Collection[str] = ()
    """Those of the text of the stored systems beside it, so that it is split as it was for them."""

    @cached_property
    def corpus(self) -> Corpus:
        with self._true_advice():
            return load_corpus(self.data, self.reading, self.tokenizer, self.digests)

    @cached_property
    def test(self) -> TransferTest:
        with self._true_advice():
            return load_transfer_test(
                self.data, self.split, self.reading, self.tokenizer, self.digests
            )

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
    def _true_advice(self) -> Iterator[None]:
        """The reader advises an encoding, but here that option is for the file of outputs."""
        try:
            yield
        except CatGANError as error:
            if all(option.name != "encoding" for option in error.message.options):
                raise
            raise CatGANError(
                f"{self.data} could not be decoded. Save it as UTF-8. Beside a file of outputs, ",
                Option("encoding"),
                " applies to that file alone.",
            ) from None
