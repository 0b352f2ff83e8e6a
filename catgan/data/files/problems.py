"""Plain messages for the errors of the libraries that decode and parse files."""

import csv
import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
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


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn the errors of the parsing libraries into ours, which name the file."""
    try:
        yield
    except CatGANError:
        raise
    except UnicodeError:
        raise CatGANError(
            f"{name} is in another encoding than it was read with.",
            " Save it as UTF-8, or name its encoding:",
            *(
                Message(" ", Option("encoding", e), f" for {u};")
                for e, u in _USUAL_ENCODINGS.items()
            ),
            " or any other that Python knows.",
        ) from None
    except _DAMAGE as error:
        reason = " ".join(str(error).split())[:200].rstrip(".")
        raise CatGANError(f"{name} is damaged, or is not what its name says: {reason}.") from None
