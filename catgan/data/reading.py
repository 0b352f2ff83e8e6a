"""How DATA is to be read: the user's options, and the limits."""

import codecs
import re
from dataclasses import fields
from typing import Annotated, Literal

from pydantic import Field

from catgan.errors import CatGANError, Option
from catgan.settings import Count, CountOrZero, settings

ENCODING = "utf-8-sig"
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")
MAX_FILE_BYTES = 500 << 20
MAX_ROWS = 3_000_000
MAX_COLUMNS = 1000
MAX_CHARACTERS = 5_000_000
"""In a line or a cell."""
MAX_CATEGORIES = 200
MAX_LENGTH, USUAL_LENGTH = 200, 60
SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "bar": "|"}
LINE_FORMS = ("first-space", "last-space", "none")
"""In place of a separator: the label is the first word, or the last, or there is none."""


@settings
class Reading:
    """Each field but `earlier_rules` is an option of every command that takes DATA."""

    text_column: str | None = None
    label_column: str | None = None
    no_labels: bool = False
    """All rows are one category."""
    several_labels: Literal["auto", "drop", "first", "keep"] = "auto"
    """For a row with several labels. `auto` drops a list, and refuses a label such as `a,b`."""
    encoding: str = ENCODING
    tokens: Literal["auto", "words", "characters", "spaces"] = "auto"
    """`spaces` is for text that is already tokenised."""
    keep_case: bool = False
    keep_addresses: bool = False
    """E-mail addresses, links and long numbers stay in the training text."""
    max_length: Annotated[int, Field(ge=2, le=MAX_LENGTH)] | None = None
    """Longer sentences, in tokens, are dropped. The default depends on the kind of token."""
    min_rows: CountOrZero = 0
    """Categories with fewer rows are dropped."""
    max_rows: Count | None = None
    """A random sample of this many rows is taken from each file or split."""
    config: str | None = None
    """The configuration of a dataset on the Hub."""
    no_header: bool = False
    """The first row is data, and the columns go by number from 1."""
    header_row: Count | None = None
    separator: str | None = None
    """One character, a key of `SEPARATORS`, or one of `LINE_FORMS`."""
    quoting: Literal["auto", "standard", "none"] = "auto"
    """Whether a double quote can hold separators and line breaks, as in standard CSV."""
    skip_bad_rows: bool = False
    """Rows with more cells than the header are dropped, and do not stop the reading."""
    sheet: str | None = None
    file_names: Literal["auto", "splits", "categories"] = "auto"
    """What a name such as `train.txt` stands for in a folder."""
    no_hold_out: bool = False
    """No training rows are set aside for validation and testing."""
    earlier_rules: bool = False
    """Read as the releases up to 5b227f5 did, to find the text of a model that they trained."""

    def check(self) -> None:
        self.check_encoding()
        named = (*SEPARATORS, *LINE_FORMS)
        if not re.fullmatch("|".join(['[^"\r\n]?', *named]), self.separator or ""):
            choices = f" takes one character, or one of: {', '.join(named)}."
            raise CatGANError("The option ", Option("separator"), choices)
        if self.no_header and self.header_row:
            raise CatGANError(
                "Use ", Option("no_header"), " or ", Option("header_row"), ", not both."
            )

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
            if value != getattr(Reading(), field.name) and field.name != "earlier_rules":
                flag = str(Option(field.name))
                words.append(flag if value is True else f"{flag}={value}")
        return words
