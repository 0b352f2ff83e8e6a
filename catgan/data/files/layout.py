"""What each file of a folder is for: its split and its category, as far as its place says."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from catgan.data.reading import TABLE_SUFFIXES
from catgan.errors import Message, Option

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}
"""The split that each usual name stands for."""
AS_CATEGORIES = Message(
    " If each file is a category of its own, use ", Option("file_names", "categories"), "."
)
_SPLIT_WORD = re.compile(
    rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))((?i:{'|'.join(SPLITS)}))(?![a-z])"
)
_CATEGORY_SUFFIX = re.compile(r"\.(\d{1,3}|pos|neg|positive|negative)", re.IGNORECASE)
_RARE_SUFFIXES = ("", ".text", ".label", ".data", ".dat", ".tab")
"""Text files with these endings are read in a folder only if it has no others."""
_NOT_DATA = re.compile(r"readme|licen[cs]e|sample_?submission|urls_(pos|neg|unsup)", re.IGNORECASE)
_NOT_CATEGORIES = ("references", "published", "unsup")
_LABEL_WORDS = {"label", "labels"}
_TEXT_WORDS = {"text", "texts", "sentence", "sentences", "data", "seq", "in", "txt"}
_MAPPING = "mapping.txt"
"""A file that names the labels, with lines such as `0 negative`."""


@dataclass(frozen=True)
class Part:
    """One file of a corpus, or one category's folder of text files."""

    name: str
    """Its path within the corpus. A folder's ends in a slash."""
    files: list[Path]
    split: str = "train"
    category: str | None = None
    """The category of rows that have no label of their own."""
    label_files: tuple[Path, ...] = ()
    """The file that has the label of each line, and any that names those labels."""
    may_be_split: bool = False
    """Whether it was taken for a category, although its name could be a split's."""


def is_text(path: Path) -> bool:
    """Whether the file's ending says that it holds lines of text, and not a table."""
    suffix = path.suffix.lower()
    named = suffix in (".txt", *_RARE_SUFFIXES) or suffix[1:] in SPLITS
    return named or bool(_CATEGORY_SUFFIX.fullmatch(suffix))


def parts_of(root: Path, file_names: str = "auto") -> list[Part]:
    """The parts of a file or folder, with those for training first."""
    if not root.is_dir():
        return [Part(root.name, [root])]
    root = _innermost(root)
    parts = list(_paired_parts(root)) if file_names == "auto" else []
    if not _has_training(parts):
        parts = _parts_by_name(root, file_names)
    return sorted(parts, key=lambda part: ("train", "valid", "test").index(part.split))


def unread_in(root: Path, parts: list[Part]) -> list[str]:
    """The files that belong to none of the parts. A folder of only such files is named once."""
    used = {file for part in parts for file in (*part.files, *part.label_files)}
    entered = {folder for file in used for folder in file.parents}

    def unread(folder: Path) -> Iterator[Path]:
        for entry in _entries(folder):
            if entry in entered:
                yield from unread(entry)
            elif entry not in used:
                yield entry

    top = _innermost(root)
    return [_name(top, entry) for entry in unread(top)]


def _innermost(root: Path) -> Path:
    """Pass through folders that only wrap another, as those of an archive often do."""
    while len(inside := _entries(root)) == 1 and inside[0].is_dir() and not _split_folders(root):
        root = inside[0]
    return root


def _entries(folder: Path) -> list[Path]:
    hidden = (".", "~$", "__MACOSX")
    entries = folder.iterdir() if folder.is_dir() else ()
    return sorted(entry for entry in entries if not entry.name.startswith(hidden))


def _split_folders(root: Path) -> list[Path]:
    return [entry for entry in _entries(root) if entry.name.lower() in SPLITS and entry.is_dir()]


def _name(root: Path, entry: Path) -> str:
    return entry.relative_to(root).as_posix() + ("/" if entry.is_dir() else "")


def _has_training(parts: list[Part]) -> bool:
    return any(part.split == "train" for part in parts)


def _split_in(name: str) -> str:
    """The split that a word of the name stands for. With no such word, it is `train`."""
    word = _SPLIT_WORD.search(name)
    return SPLITS[word[1].lower()] if word else "train"


def _without_gz(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.lower() == ".gz" else file


def _paired_parts(root: Path) -> Iterator[Part]:
    """The text files that have their labels in another file of the same folder.

    Their names differ only in words such as `text` and `labels`, or there are just the two files.
    """
    for folder in [root, *_split_folders(root)]:
        words = {
            file: set(re.findall(r"[^\W_]+", file.name.lower())) - _TEXT_WORDS
            for file in _entries(folder)
            if is_text(file) or file.suffix.lower() in (".in", ".labels")
            if file.is_file() and file.name != _MAPPING and not _NOT_DATA.fullmatch(file.stem)
        }
        texts = [file for file in words if not words[file] & _LABEL_WORDS]
        for labels in (file for file in words if words[file] & _LABEL_WORDS):
            shared = words[labels] - _LABEL_WORDS
            only_two = len(words) == 2 and not shared
            partners = [file for file in texts if only_two or words[file] == shared]
            mappings = [file for file in (folder / _MAPPING, root / _MAPPING) if file.is_file()]
            if len(partners) == 1:
                name = _name(root, partners[0])
                yield Part(name, partners, _split_in(name), None, (labels, *mappings[:1]))


def _parts_by_name(root: Path, file_names: str) -> list[Part]:
    """The parts, with each split taken from a folder such as `train/`, or else from file names."""
    folders = [] if file_names == "categories" else _split_folders(root)
    others = [entry for entry in _entries(root) if entry not in folders]
    if (
        file_names == "auto"
        and len(folders) == 1
        and len(_category_folders(others)) > 1
        and not _category_folders(_entries(folders[0]))
    ):  # such as `train` beside `bus` and `car`
        parts = _categories(root, list(filter(Path.is_dir, _entries(root))))
        return [replace(part, may_be_split=part.category == folders[0].name) for part in parts]
    in_folders = [
        replace(part, split=SPLITS[folder.name.lower()])
        for folder in folders
        for part in _categories(root, _entries(folder))
    ]
    named, unnamed = _by_split_in_name(_categories(root, others), file_names)
    if _has_training(in_folders):
        return in_folders + [part for part in named if part.split != "train"]
    return in_folders + named + ([] if _has_training(named) else unnamed)


def _data_files(entries: list[Path]) -> list[Path]:
    """The files that can be read, less any packed or Excel copy of another."""
    names = {entry: _without_gz(entry) for entry in entries if entry.is_file()}
    files = [
        file
        for file, name in names.items()
        if (is_text(name) or name.suffix.lower() in TABLE_SUFFIXES)
        and not _NOT_DATA.fullmatch(name.stem)
    ]
    files = [file for file in files if names[file].suffix.lower() not in _RARE_SUFFIXES] or files
    copies = {file for file in files if file.suffix.lower() in (".gz", ".xlsx")}
    originals = {file.stem for file in files if file not in copies}
    return [file for file in files if file not in copies or names[file].stem not in originals]


def _category_folders(entries: list[Path]) -> dict[Path, list[Path]]:
    """The folders among `entries` that hold data files, each with those files."""
    folders = (entry for entry in entries if entry.name.lower() not in _NOT_CATEGORIES)
    return {folder: files for folder in folders if (files := _data_files(_entries(folder)))}


def _categories(root: Path, entries: list[Path]) -> list[Part]:
    """A category for each file, or for each folder if that is where the files are."""
    files, folders, parts = _data_files(entries), _category_folders(entries), []
    if files and sum(len(inside) > len(files) for inside in folders.values()) < 2:
        for file in files:
            suffix = _CATEGORY_SUFFIX.fullmatch(_without_gz(file).suffix)  # as in `reviews.neg`
            category = suffix[1] if suffix else _without_gz(file).stem
            parts.append(Part(_name(root, file), [file], category=category))
        return parts
    for folder, inside in folders.items():
        texts = [file for file in inside if is_text(file) and file.stem.lower() not in SPLITS]
        if texts:
            parts.append(Part(_name(root, folder), texts, category=folder.name))
        for file in sorted(set(inside) - set(texts)):
            parts.append(Part(_name(root, file), [file], category=folder.name))
    return parts


def _by_split_in_name(parts: list[Part], file_names: str) -> tuple[list[Part], list[Part]]:
    """The files whose names give their split, as `test.csv` and `cafe_test.0` do; and the rest."""
    # The "rest" of a name is what remains without the split's word: `cafe`, in `cafe_test`.
    candidates, unnamed, splits_by_rest = [], [], defaultdict[str, set[str]](set)
    for part in parts:
        file = _without_gz(part.files[0])
        stem = file.name if file.suffix.lower()[1:] in SPLITS else file.stem
        has_split = not part.name.endswith("/") and _SPLIT_WORD.search(stem)
        rest = _SPLIT_WORD.sub("", stem, 1) if has_split else stem
        rest = re.sub(r"\d+-of-\d+", "", rest).strip("._- ")
        split = _split_in(stem) if has_split else "train"
        splits_by_rest[rest.lower()].add(split)
        if has_split and file_names != "categories":
            category = (rest or None) if part.category == file.stem else part.category
            candidates.append((part, replace(part, split=split, category=category), rest))
        else:
            unnamed.append(part)
    if not unnamed and len({as_split.category for _, as_split, _ in candidates}) == 1:
        return [replace(as_split, category=None) for _, as_split, _ in candidates], []
    has_sibling_splits = any(len(splits) > 1 for splits in splits_by_rest.values())
    all_are_splits = file_names == "splits" or has_sibling_splits or not unnamed
    other_texts, named = sum(is_text(_without_gz(part.files[0])) for part in unnamed), []
    for part, as_split, rest in candidates:
        among_categories = other_texts >= (1 if as_split.split == "train" else 2)
        could_be_category = rest or (among_categories and is_text(_without_gz(part.files[0])))
        if all_are_splits or not could_be_category:
            named.append(as_split)
        else:
            unnamed.append(replace(part, may_be_split=True))
    return named, sorted(unnamed, key=lambda part: part.files[0])
