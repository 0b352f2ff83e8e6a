"""What each file of a folder is for: its split and its category, as far as its place says."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from catgan.data.reading import TABLE_SUFFIXES

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SPLIT_WORD = re.compile(
    rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))((?i:{'|'.join(SPLITS)}))(?![a-z])"
)
_CATEGORY_SUFFIX = re.compile(r"\.(\d{1,3}|pos|neg|positive|negative)", re.IGNORECASE)
_RARE_SUFFIXES = ("", ".text", ".label", ".data", ".dat", ".tab")
"""These count in a folder only if it has nothing else."""
_NOT_TEXT = re.compile(r"readme|licen[cs]e|sample_?submission|urls_(pos|neg|unsup)", re.IGNORECASE)
_NOT_CATEGORIES = ("references", "published", "unsup")


@dataclass(frozen=True)
class Part:
    """A file, or a category's folder of text files."""

    name: str
    files: list[Path]
    split: str
    category: str | None
    """For rows that have no label of their own."""


@dataclass
class Layout:
    parts: list[Part] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def is_text(path: Path) -> bool:
    suffix = path.suffix.lower()
    named = suffix in (".txt", *_RARE_SUFFIXES) or suffix[1:] in SPLITS
    return named or bool(_CATEGORY_SUFFIX.fullmatch(suffix))


def layout_of(root: Path, file_names: str = "auto") -> Layout:
    if not root.is_dir():
        return Layout([Part(root.name, [root], "train", None)])
    while len(inside := _entries(root)) == 1 and inside[0].is_dir() and not _split_of(inside[0]):
        root = inside[0]
    found = Layout()
    by_split = [] if file_names == "categories" else [e for e in inside if _split_of(e)]
    others = [entry for entry in inside if entry not in by_split]
    if file_names == "auto" and _beside_categories(by_split, others):
        found.notes.append(_as_category(f"{by_split[0].name}/"))
        by_split, others = [], inside
    for folder in by_split:
        parts = _categories(root, _entries(folder))
        found.parts += [replace(part, split=SPLITS[folder.name.lower()]) for part in parts]
    loose = _categories(root, others)
    marked = _marked(loose, file_names, found.notes)
    if any(part.split == "train" for part in found.parts):
        found.parts += [part for part in marked.values() if part.split != "train"]
    elif any(part.split == "train" for part in marked.values()):
        found.parts += marked.values()
    else:
        found.parts += [marked.get(part.name, part) for part in loose]
    found.parts.sort(key=lambda part: ("train", "valid", "test").index(part.split))
    used = {file for part in found.parts for file in part.files}
    found.unread = _unread(root, root, used, {place for file in used for place in file.parents})
    return found


def _entries(folder: Path) -> list[Path]:
    hidden = (".", "~$", "__MACOSX")
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith(hidden))


def _split_of(folder: Path) -> str | None:
    return SPLITS.get(folder.name.lower()) if folder.is_dir() else None


def _inner(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.lower() == ".gz" else file


def _data(entries: list[Path]) -> list[Path]:
    """The files that can be read, less any packed or Excel copy of another."""
    files = [e for e in entries if e.is_file() and not _NOT_TEXT.fullmatch(_inner(e).stem)]
    files = [f for f in files if is_text(_inner(f)) or _inner(f).suffix.lower() in TABLE_SUFFIXES]
    files = [f for f in files if _inner(f).suffix.lower() not in _RARE_SUFFIXES] or files
    copies = {file for file in files if file.suffix.lower() in (".gz", ".xlsx")}
    originals = {file.stem for file in files if file not in copies}
    return [file for file in files if file not in copies or _inner(file).stem not in originals]


def _category_folders(entries: list[Path]) -> dict[Path, list[Path]]:
    folders = (e for e in entries if e.is_dir() and e.name.lower() not in _NOT_CATEGORIES)
    return {folder: files for folder in folders if (files := _data(_entries(folder)))}


def _beside_categories(by_split: list[Path], others: list[Path]) -> bool:
    """Whether a lone folder such as `train` is one category among others."""
    if len(by_split) != 1 or len(_category_folders(others)) < 2:
        return False
    return not _category_folders(_entries(by_split[0]))


def _as_category(name: str) -> str:
    return (
        f"{name} was read as a category like the others, although its name could be a split's. "
        "If it is one, use --file-names splits."
    )


def _categories(root: Path, entries: list[Path]) -> list[Part]:
    """A category for each file, or for each folder if that is where the files are."""

    def part(file: Path, category: str) -> Part:
        return Part(file.relative_to(root).as_posix(), [file], "train", category)

    files, folders = _data(entries), _category_folders(entries)
    if files and sum(len(own) > len(files) for own in folders.values()) < 2:
        suffixes = (_CATEGORY_SUFFIX.fullmatch(_inner(file).suffix) for file in files)
        pairs = zip(files, suffixes, strict=True)
        return [part(file, suffix[1] if suffix else _inner(file).stem) for file, suffix in pairs]
    parts = []
    for folder, own in folders.items():
        texts = [file for file in own if is_text(file) and file.stem.lower() not in SPLITS]
        name = f"{folder.relative_to(root).as_posix()}/"
        parts += [Part(name, texts, "train", folder.name)] if texts else []
        parts += [part(file, folder.name) for file in sorted(set(own) - set(texts))]
    return parts


def _marked(parts: list[Part], file_names: str, notes: list[str]) -> dict[str, Part]:
    """The files whose names give their split, as in `test.csv`, `cafe_test.csv` or `test.0`."""
    found, splits = {}, defaultdict[str, set[str]](set)
    for part in parts:
        file = _inner(part.files[0])
        stem = file.name if file.suffix.lower()[1:] in SPLITS else file.stem
        word = None if part.name.endswith("/") else _SPLIT_WORD.search(stem)
        rest = stem.replace(word[0], "", 1) if word else stem
        rest = re.sub(r"\d+-of-\d+", "", rest).strip("._- ")
        splits[rest.lower()].add(SPLITS[word[1].lower()] if word else "train")
        if word and file_names != "categories":
            category = (rest or None) if part.category == file.stem else part.category
            found[part.name] = (
                rest.lower(),
                replace(part, split=SPLITS[word[1].lower()], category=category),
            )
    unmarked = [part for part in parts if part.name not in found]
    texts = sum(is_text(_inner(part.files[0])) for part in unmarked)
    marked, paired = {}, any(len(kinds) > 1 for kinds in splits.values())
    for name, (rest, part) in found.items():
        table = not is_text(_inner(part.files[0]))
        alone = not rest and (table or texts < (1 if part.split == "train" else 2))
        if file_names == "splits" or paired or alone or not unmarked:
            marked[name] = part
        else:
            notes.append(_as_category(name))
    if len({part.category for part in marked.values()}) == 1 and not unmarked:
        return {name: replace(part, category=None) for name, part in marked.items()}
    return marked


def _unread(root: Path, folder: Path, used: set[Path], entered: set[Path]) -> list[str]:
    names = []
    for entry in _entries(folder):
        if entry in entered:
            names += _unread(root, entry, used, entered)
        elif entry not in used:
            names.append(entry.relative_to(root).as_posix() + "/" * entry.is_dir())
    return names
