"""From checked sources to a corpus's folder, which appears whole or not at all."""

import hashlib
import html
import json
import logging
import re
import shutil
import tempfile
from itertools import chain
from pathlib import Path

from filelock import FileLock

from catgan import paths
from catgan.data.public.fetching import fetch
from catgan.data.public.manifest import Manifest, SourceFile, sha256_of
from catgan.errors import CatGANError

PREFIX = "corpus:"
_SPLIT_ENTITY = re.compile(r"& (# \d+|[a-z]+) ;")
logger = logging.getLogger(__name__)


def build(manifest: Manifest, out: Path, origin: str | Path | None = None) -> bool:
    """Write the corpus to a new or empty folder. False means that it was already there."""
    if _holds(out, manifest):
        return False
    _check_unused(out, manifest)
    contents = _contents(manifest, origin)
    _check_unused(out, manifest)  # again, as a download takes time
    _write(contents, out.resolve())
    return True


def cached(data: str | Path) -> Path | None:
    """The folder of `corpus:NAME`, built if it is missing or damaged. None for any other DATA."""
    if not str(data).lower().startswith(PREFIX):
        return None
    manifest = Manifest.of(str(data)[len(PREFIX) :])
    folder = paths.home() / "corpus-cache" / manifest.name
    if _holds(folder, manifest):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{manifest.name}.lock")):
        if not _holds(folder, manifest):
            logger.warning(
                "Fetching %s. Credit: %s Terms: %s", manifest.name, manifest.credit, manifest.terms
            )
            contents = _contents(manifest, None)
            if folder.exists():
                shutil.rmtree(folder)
            _write(contents, folder)
    return folder


def _check_unused(out: Path, manifest: Manifest) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CatGANError(
            f"{out} holds something other than the corpus {manifest.name}, and was left as it is. "
            "Move it away, or give --out a new or empty folder."
        )


def _holds(folder: Path, manifest: Manifest) -> bool:
    """Whether the folder has the corpus's files unchanged, and no others but hidden ones."""
    for name, file in manifest.files.items():
        path = folder / name
        if not path.is_file() or sha256_of(path) != file.sha256:
            return False
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = (path for path in files if not any(part.startswith(".") for part in path.parts))
    return all(path.as_posix() in manifest.files for path in visible)


def _contents(manifest: Manifest, origin: str | Path | None) -> dict[str, bytes]:
    sources = {
        name: _lines(fetch(manifest, name, origin), source)
        for name, source in manifest.sources.items()
    }
    numbers, contents = manifest.line_numbers(), {}
    for name, file in manifest.files.items():
        lines = [line for source in file.sources for line in sources[source]]
        if name in numbers:
            lines = [lines[number - 1] for number in numbers[name]]
        contents[name] = "".join(f"{line}\n" for line in lines).encode()
        if hashlib.sha256(contents[name]).hexdigest() != file.sha256:
            raise CatGANError(
                f"{name} of {manifest.name} came out wrong, though its sources are right. "
                "Nothing was written. Reinstall CatGAN Explorer: its line numbers may be damaged."
            )
    return contents


def _lines(content: bytes, source: SourceFile) -> list[str]:
    text = content.decode(source.encoding)
    if source.field is None:
        lines = text.removesuffix("\n").split("\n")
    else:
        records = json.loads(text)
        if isinstance(records, dict):
            records = chain.from_iterable(records.values())
        lines = [record[source.field] for record in records]
    if source.entities:
        lines = [
            _SPLIT_ENTITY.sub(lambda match: html.unescape(match[0].replace(" ", "")), line)
            for line in lines
        ]
    return [" ".join(line.split()) for line in lines]


def _write(contents: dict[str, bytes], out: Path) -> None:
    """Write the files by name under `out`.

    An empty folder that exists is filled and not replaced, as a shell or a mount may be on it.
    """
    fill = out.exists()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".catgan-", dir=out if fill else out.parent) as scratch:
        made = Path(scratch) / "corpus"
        for name, content in contents.items():
            (made / name).parent.mkdir(parents=True, exist_ok=True)
            (made / name).write_bytes(content)
        if fill:
            for part in sorted(made.iterdir()):
                part.rename(out / part.name)
        else:
            made.rename(out)
