"""What each file of a folder is for: its split and its category, as far as its place says."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from catgan.data.files.parallel import LabelFile, pair_files
from catgan.data.files.problems import Note
from catgan.data.reading import TABLE_SUFFIXES
from catgan.errors import Option

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}
"""The split that each usual name stands for."""
_SPLIT_WORD = re.compile(
    rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))((?i:{'|'.join(SPLITS)}))(?![a-z])"
)
_CATEGORY_SUFFIX = re.compile(r"\.(\d{1,3}|pos|neg|positive|negative)", re.IGNORECASE)
_RARE_SUFFIXES = ("", ".text", ".label", ".data", ".dat", ".tab")
"""Text files with these endings are read in a folder only if it has no others."""
_PARALLEL_SUFFIXES = (".in", ".labels")
"""Files with these endings are read only as one of a pair of texts and labels."""
_NOT_DATA = re.compile(r"readme|licen[cs]e|sample_?submission|urls_(pos|neg|unsup)", re.IGNORECASE)
_NOT_CATEGORIES = ("references", "published", "unsup")


@dataclass(frozen=True)
class Part:
    """A file, or a category's folder of text files."""

    name: str
    files: list[Path]
    split: str
    category: str | None
    """For rows that have no label of their own."""
    labels: LabelFile | None = None
    """The file that has the label of each line."""

    @property
    def is_folder(self) -> bool:
        return self.name.endswith("/")


@dataclass
class Layout:
    parts: list[Part] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    depends_on_names: bool = False
    """Whether another value of `Reading.file_names` could give other parts."""


def is_text(path: Path) -> bool:
    """Whether the file's ending says that it holds lines of text, and not a table."""
    suffix = path.suffix.lower()
    named = suffix in (".txt", *_RARE_SUFFIXES) or suffix[1:] in SPLITS
    return named or bool(_CATEGORY_SUFFIX.fullmatch(suffix))


def layout_of(root: Path, file_names: str = "auto") -> Layout:
    if not root.is_dir():
        return Layout([Part(root.name, [root], "train", None)])
    while len(inside := _entries(root)) == 1 and inside[0].is_dir() and not _split_of(inside[0]):
        root = inside[0]
    paired = _paired_parts(root) if file_names == "auto" else []
    if any(part.split == "train" for part in paired):
        layout = Layout(paired, depends_on_names=True)
    else:
        layout = _layout_by_names(root, file_names)
    layout.parts.sort(key=lambda part: ("train", "valid", "test").index(part.split))
    used = {file for part in layout.parts for file in part.files}
    for labels in filter(None, (part.labels for part in layout.parts)):
        used |= {labels.path, labels.mapping or labels.path}
    layout.unread = _unread(root, root, used, {folder for file in used for folder in file.parents})
    return layout


def _paired_parts(root: Path) -> list[Part]:
    """The text files that have their labels in another file, here or in a split's folder."""
    parts = []
    for folder in [root, *filter(_split_of, _entries(root))]:
        files = [
            file
            for file in _entries(folder)
            if (is_text(file) or file.suffix.lower() in _PARALLEL_SUFFIXES)
            and file.is_file()
            and not _NOT_DATA.fullmatch(file.stem)
        ]
        for file, labels in pair_files(files, root).items():
            name = file.relative_to(root).as_posix()
            word = _SPLIT_WORD.search(name)
            parts.append(
                Part(name, [file], SPLITS[word[1].lower()] if word else "train", None, labels)
            )
    return parts


def _layout_by_names(root: Path, file_names: str) -> Layout:
    layout, entries = Layout(), _entries(root)
    split_folders = [] if file_names == "categories" else list(filter(_split_of, entries))
    others = [entry for entry in entries if entry not in split_folders]
    if file_names == "auto" and _is_one_category_of_several(split_folders, others):
        layout.notes.append(_read_as_category(f"{split_folders[0].name}/"))
        split_folders, others = [], entries
    for folder in split_folders:
        parts = _categories(root, _entries(folder))
        layout.parts += [replace(part, split=SPLITS[folder.name.lower()]) for part in parts]
    loose = _categories(root, others)
    named = _parts_named_as_splits(loose, file_names, layout.notes)
    if any(part.split == "train" for part in layout.parts):
        layout.parts += [part for part in named.values() if part.split != "train"]
    elif any(part.split == "train" for part in named.values()):
        layout.parts += named.values()
    else:
        layout.parts += [named.get(part.name, part) for part in loose]
    layout.depends_on_names = bool(named or layout.notes)
    return layout


def _entries(folder: Path) -> list[Path]:
    hidden = (".", "~$", "__MACOSX")
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith(hidden))


def _split_of(folder: Path) -> str | None:
    split = SPLITS.get(folder.name.lower())
    return split if split and folder.is_dir() else None


def _without_gz(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.lower() == ".gz" else file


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
    folders = (e for e in entries if e.is_dir() and e.name.lower() not in _NOT_CATEGORIES)
    return {folder: files for folder in folders if (files := _data_files(_entries(folder)))}


def _is_one_category_of_several(split_folders: list[Path], others: list[Path]) -> bool:
    """Whether a lone folder such as `train` stands beside others, such as `bus` and `car`."""
    if len(split_folders) != 1 or len(_category_folders(others)) < 2:
        return False
    return not _category_folders(_entries(split_folders[0]))


def _read_as_category(name: str) -> Note:
    return Note(
        f"{name} was read as a category like the others, although its name could be a split's.",
        *("If it is one, use ", Option("file_names", "splits"), "."),
    )


def _categories(root: Path, entries: list[Path]) -> list[Part]:
    """A category for each file, or for each folder if that is where the files are."""

    def part(file: Path, category: str) -> Part:
        return Part(file.relative_to(root).as_posix(), [file], "train", category)

    files, folders = _data_files(entries), _category_folders(entries)
    if files and sum(len(inside) > len(files) for inside in folders.values()) < 2:
        return [part(file, _category_in_name(_without_gz(file))) for file in files]
    parts = []
    for folder, inside in folders.items():
        texts = [file for file in inside if is_text(file) and file.stem.lower() not in SPLITS]
        if texts:
            parts.append(
                Part(f"{folder.relative_to(root).as_posix()}/", texts, "train", folder.name)
            )
        parts += [part(file, folder.name) for file in sorted(set(inside) - set(texts))]
    return parts


def _category_in_name(file: Path) -> str:
    """`neg` for both `neg.txt` and `reviews.neg`."""
    suffix = _CATEGORY_SUFFIX.fullmatch(file.suffix)
    return suffix[1] if suffix else file.stem


def _parts_named_as_splits(
    parts: list[Part], file_names: str, notes: list[Note]
) -> dict[str, Part]:
    """By name, the files whose names give their split: `test.csv`, `cafe_test.csv` or `test.0`.

    A name that could be a split's but is more likely a category's gets a note instead.
    """
    candidates: list[tuple[Part, str]] = []  # each with the rest of its name
    splits_by_rest = defaultdict[str, set[str]](set)
    for part in parts:
        file = _without_gz(part.files[0])
        stem = file.name if file.suffix.lower()[1:] in SPLITS else file.stem
        word = None if part.is_folder else _SPLIT_WORD.search(stem)
        rest = stem.replace(word[0], "", 1) if word else stem
        rest = re.sub(r"\d+-of-\d+", "", rest).strip("._- ")
        split = SPLITS[word[1].lower()] if word else "train"
        splits_by_rest[rest.lower()].add(split)
        if word and file_names != "categories":
            category = (rest or None) if part.category == file.stem else part.category
            candidates.append((replace(part, split=split, category=category), rest))
    candidate_names = {part.name for part, _ in candidates}
    others = [part for part in parts if part.name not in candidate_names]
    other_texts = sum(is_text(_without_gz(part.files[0])) for part in others)
    has_sibling_splits = any(len(splits) > 1 for splits in splits_by_rest.values())
    named = {}
    for part, rest in candidates:
        is_table = not is_text(_without_gz(part.files[0]))
        among_categories = other_texts >= (1 if part.split == "train" else 2)
        is_clear = not rest and (is_table or not among_categories)
        if file_names == "splits" or has_sibling_splits or is_clear or not others:
            named[part.name] = part
        else:
            notes.append(_read_as_category(part.name))
    if len({part.category for part in named.values()}) == 1 and not others:
        return {name: replace(part, category=None) for name, part in named.items()}
    return named


def _unread(root: Path, folder: Path, used: set[Path], entered: set[Path]) -> list[str]:
    """The entries under `folder` that are not `used`. Only `entered` folders are looked into."""
    names = []
    for entry in _entries(folder):
        if entry in entered:
            names += _unread(root, entry, used, entered)
        elif entry not in used:
            name = entry.relative_to(root).as_posix()
            names.append(f"{name}/" if entry.is_dir() else name)
    return names
