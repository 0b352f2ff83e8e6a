"""What a reader says when a file cannot be read, or can be read in more than one way.

The fact and the advice are kept apart, since not every command has the options that are advised.
"""

import csv
import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from catgan.errors import CatGANError, Message, Option

_DAMAGE = (
    *(zipfile.BadZipFile, gzip.BadGzipFile, tarfile.TarError, zlib.error, EOFError),
    *(pa.ArrowException, csv.Error, ParseError, KeyError, ValueError, RuntimeError),
)
_USUAL_ENCODINGS = {
    "utf-16": "what Excel and Notepad call Unicode",
    "utf-16-le": "the same with no byte order mark",
    "cp1252": "Western European Windows",
    "cp1251": "Cyrillic Windows",
    "gb18030": "Chinese",
    "shift_jis": "Japanese",
}


class Note(Message):
    """A fact about how a file was read, followed by advice on how to read it otherwise."""

    def __init__(self, fact: str, *advice: str | Option | Message) -> None:
        super().__init__(f"{fact} " if advice else fact, *advice)
        self.fact = fact


class ColumnError(CatGANError):
    """An error that comes with the columns of its table, so that the page can offer them."""

    def __init__(self, *parts: str | Option | Message, columns: Sequence[str] = ()) -> None:
        super().__init__(*parts)
        self.columns = list(columns)


class ReadingError(ColumnError):
    """The fact that stops a file from being read, followed by advice."""

    def __init__(
        self, fact: str, *advice: str | Option | Message, columns: Sequence[str] = ()
    ) -> None:
        super().__init__(Note(fact, *advice), columns=columns)
        self.fact = fact


def wrong_encoding(name: str) -> CatGANError:
    """The error for bytes that do not decode. It lists the usual encodings, and guesses none."""
    choices = [
        Message(" ", Option("encoding", encoding), f" for {use};")
        for encoding, use in _USUAL_ENCODINGS.items()
    ]
    return CatGANError(
        f"{name} is in another encoding than it was read with. Save it as UTF-8, or name its "
        "encoding:",
        *choices,
        " or any other that Python knows.",
    )


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn the errors of the parsing libraries into ours, which name the file."""
    try:
        yield
    except CatGANError:
        raise
    except UnicodeError:
        raise wrong_encoding(name) from None
    except _DAMAGE as error:
        reason = " ".join(str(error).split())[:200].rstrip(".")
        raise CatGANError(f"{name} is damaged, or is not what its name says: {reason}.") from None
