"""How DATA is to be read: the user's options, and the limits."""

import codecs
from dataclasses import fields
from typing import Annotated, Literal

from pydantic import Field

from catgan.errors import CatGANError
from catgan.settings import Count, CountOrZero, settings

ENCODING = "utf-8-sig"
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet")
MAX_FILE_BYTES = 500 << 20
MAX_ROWS = 3_000_000
MAX_CATEGORIES = 200


@settings
class Reading:
    text_column: str | None = None
    label_column: str | None = None
    no_labels: bool = False
    """All rows are one category."""
    encoding: str = ENCODING
    tokens: Literal["auto", "words", "characters", "spaces"] = "auto"
    """`spaces` is for text that is already tokenised."""
    keep_case: bool = False
    max_length: Annotated[int, Field(ge=2, le=200)] = 60
    """Longer sentences, in tokens, are dropped."""
    min_rows: CountOrZero = 0
    """Categories with fewer rows are dropped."""
    max_rows: Count | None = None
    """A random sample of this many rows is taken from each file or split."""
    config: str | None = None
    """Of a Hub dataset."""

    def check_encoding(self) -> None:
        try:
            codecs.encode("", self.encoding)
        except (LookupError, TypeError):
            raise CatGANError(
                f"Unknown encoding {self.encoding!r}. Try utf-8, utf-16 or cp1252."
            ) from None

    def flags(self) -> list[str]:
        """The options of the command line that ask for this reading."""
        words = []
        for field in fields(self):
            value = getattr(self, field.name)
            if value != getattr(Reading(), field.name):
                flag = f"--{field.name.replace('_', '-')}"
                words.append(flag if value is True else f"{flag}={value}")
        return words
