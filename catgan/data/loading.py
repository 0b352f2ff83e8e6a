"""Reading a corpus from disk, through `datasets`."""

import glob
import logging
import random
import sys
import tempfile
from pathlib import Path

import datasets

from catgan.data.corpus import Corpus, Sentence, Split, TransferTest
from catgan.errors import CatGANError, one_of

MAX_TOKENS = 100
MAX_CATEGORIES = 100
HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 2000
"""Sentences a category in a validation part taken from the training text."""

_SPLIT_NAMES = {"train": ("train",), "valid": ("valid", "validation", "dev"), "test": ("test",)}
logger = logging.getLogger(__name__)


def load_corpus(data: str | Path) -> Corpus:
    """Read `SPLIT/CATEGORY.txt` files, a folder of `CATEGORY.txt` files, or one text file.

    A line is a sentence, and spaces separate its tokens. A category with no validation text
    gives up a tenth of its training text, the same tenth every time.
    """
    path = Path(data).expanduser()
    files = _find_files(path)
    if not files["train"]:
        raise CatGANError(
            f"Found no training text in {path}. Give a folder of CATEGORY.txt files, a folder "
            "with train/CATEGORY.txt files, or one .txt file."
        )
    if len(files["train"]) > MAX_CATEGORIES:
        raise CatGANError(f"{path} has more than {MAX_CATEGORIES} categories, which is the limit.")
    names = {category.casefold(): category for category in files["train"]}
    splits: dict[str, Split] = {}
    for split, found in files.items():
        splits[split] = {category: [] for category in files["train"]}
        for category, file in found.items():
            if category.casefold() not in names:
                raise CatGANError(f"{file} is a category that has no training file.")
            splits[split][names[category.casefold()]] = read_sentences(file)
    for category, rows in splits["train"].items():
        if not splits["valid"][category]:
            rows, splits["valid"][category] = _hold_out(rows)
            splits["train"][category] = rows
        if not rows:
            raise CatGANError(
                f"{files['train'][category]} has too little text: a category needs at least two "
                "sentences, one to train on and one to validate on."
            )
    return Corpus(path.stem if path.is_file() else path.resolve().name, **splits)


def load_transfer_test(data: str | Path, split: str = "test") -> TransferTest:
    """Read `SPLIT/STYLE.txt`, or else a corpus's validation text.

    The test split may come with `references/N/STYLE.txt` and `published/SYSTEM/STYLE.txt`.
    """
    path, split = Path(data).expanduser(), one_of("split", split, ("test", "valid"))
    files = _find_files(path)[split]
    if not files:
        corpus = load_corpus(path)
        return TransferTest(corpus.name, "valid", corpus.valid, [], {})
    sources = {style: read_sentences(file) for style, file in files.items()}

    def parallel(folder: Path) -> Split:
        rewrites = {}
        for style, file in files.items():
            rewrites[style] = rows = [line.split() for line in read_lines(folder / file.name)]
            while len(rows) > len(sources[style]) and not rows[-1]:
                rows.pop()
            if len(rows) != len(sources[style]):
                raise CatGANError(
                    f"{folder / file.name} has {len(rows)} lines, and must match the "
                    f"{len(sources[style])} sentences of {file} line for line."
                )
        return rewrites

    references, systems = (
        {f.name: parallel(f) for f in sorted(path.glob(f"{name}/*/")) if split == "test"}
        for name in ("references", "published")
    )
    return TransferTest(path.resolve().name, split, sources, list(references.values()), systems)


def read_sentences(file: Path) -> list[Sentence]:
    rows = [list(map(sys.intern, tokens)) for line in read_lines(file) if (tokens := line.split())]
    kept = [row for row in rows if len(row) <= MAX_TOKENS]
    if len(kept) < len(rows):
        logger.warning(
            "%s: left out %d lines of more than %d tokens. Put one sentence on each line.",
            *(file, len(rows) - len(kept), MAX_TOKENS),
        )
    return kept


def read_lines(file: Path) -> list[str]:
    if not file.stat().st_size:
        return []
    datasets.disable_progress_bars()
    with tempfile.TemporaryDirectory() as cache:
        try:
            table = datasets.Dataset.from_text(
                glob.escape(str(file.resolve())),
                cache_dir=cache,
                keep_in_memory=True,
                encoding="utf-8-sig",
            )
        except datasets.exceptions.DatasetGenerationError as error:
            raise CatGANError(
                f"{file} could not be read as UTF-8 text ({error.__cause__}). Save it as UTF-8."
            ) from None
        return list(table["text"][:])


def _find_files(path: Path) -> dict[str, dict[str, Path]]:
    if not path.exists():
        raise CatGANError(f"There is no file or folder {path}.")
    files: dict[str, dict[str, Path]] = {split: {} for split in _SPLIT_NAMES}
    if path.is_dir():
        for folder in sorted(path.iterdir()):
            for split, names in _SPLIT_NAMES.items():
                if folder.is_dir() and folder.name.lower() in names:
                    files[split] = _text_files(sorted(folder.iterdir()))
    if not files["train"]:
        files["train"] = _text_files(sorted(path.iterdir()) if path.is_dir() else [path])
    return files


def _text_files(paths: list[Path]) -> dict[str, Path]:
    return {
        path.stem: path
        for path in paths
        if path.is_file() and path.suffix.lower() == ".txt" and not path.name.startswith(".")
    }


def _hold_out(rows: list[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    count = min(len(rows), max(1, min(MAX_HELD_OUT, round(len(rows) * HELD_OUT_SHARE))))
    held = set(random.Random(0).sample(range(len(rows)), count))
    return [row for i, row in enumerate(rows) if i not in held], [rows[i] for i in sorted(held)]
