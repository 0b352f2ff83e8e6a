"""Each refusal of the reader names its cause, and every way on that it advises reads the rows.

The refusals of joined labels, nested records and encodings are followed in `test_advice.py`.
"""

import gzip
import io
import json
from pathlib import Path

import openpyxl
import pytest
from datasets import Dataset

from catgan.data.loading import load
from catgan.data.public import building
from catgan.data.reading import Reading
from catgan.data.tables import read_table
from catgan.errors import CatGANError

ROWS = [(f"Dish {n} was {word}.", word) for n in range(6) for word in ("good", "poor")]
BOTH, ONE = {"good": 6, "poor": 6}, {"a": 12}


def table(header, form="{text},{label}"):
    rows = (form.format(n=n, text=text, label=label) for n, (text, label) in enumerate(ROWS))
    return "\n".join([header, *rows, ""]).lstrip("\n")


def workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def records(make):
    return json.dumps([make(text, label) for text, label in ROWS])


TABLE, TEXTS, LABELS = table("text,label"), table("", "{text}"), table("", "{label}")
RECORDS = records(lambda text, label: {"text": text, "label": label})


def read(folder, files, options):
    """The rows in each category. A single file is read by itself, and several as a folder."""
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(folder / next(iter(files)) if len(files) == 1 else folder, Reading(**options)).rows


def refusal(folder, files, options):
    with pytest.raises(CatGANError) as caught:
        read(folder, files, options)
    return caught.value


# By cause: the files, the options that they are refused with, and each way on with its rows.
SETTLED_BY_AN_OPTION = {
    "no obvious text column": (
        {"a.csv": table("words,label")},
        {},
        [({"text_column": "words"}, BOTH)],
    ),
    "first row is not a header": ({"a.csv": table("")}, {}, [({"no_header": True}, BOTH)]),
    "no obvious label column": (
        {"a.csv": table("text,mood")},
        {},
        [({"label_column": "mood"}, BOTH), ({"no_labels": True}, ONE)],
    ),
    "first row is no usual name": (
        {"a.csv": "words\n" + TEXTS},
        {},
        [({"text_column": "words"}, ONE), ({"no_header": True}, {"a": 13})],
    ),
    "should have more columns": (
        {"a.csv": table("text@label", "{text}@{label}")},
        {},
        [({"separator": "@"}, BOTH)],
    ),
    "no column of labels": (
        {"a.csv": "text\n" + TEXTS},
        {"label_column": "label"},
        [({"no_labels": True, "label_column": None}, ONE)],
    ),
    "both text and label": (
        {"a.csv": TABLE},
        {"text_column": "text", "label_column": "text"},
        [({"label_column": "label"}, BOTH)],
    ),
    "no column 'words'": (
        {"a.csv": TABLE},
        {"text_column": "words"},
        [({"text_column": "text"}, BOTH)],
    ),
    "Row 20 of a.csv is empty": ({"a.csv": TABLE}, {"header_row": 20}, [({"header_row": 1}, BOTH)]),
    "more cells than": ({"a.csv": TABLE + "So, so,poor"}, {}, [({"skip_bad_rows": True}, BOTH)]),
    "does not close it": (
        {"a.csv": TABLE.replace("Dish 2", '"Dish 2', 1)},
        {},
        [({"quoting": "none"}, BOTH)],
    ),
    "look like rows of their own": (
        {"a.csv": TABLE.replace("Dish 2", '"Dish 2', 1).replace("3 was good.", '3 was good."')},
        {},
        [({"quoting": "none"}, BOTH), ({"quoting": "standard"}, {"good": 5, "poor": 5})],
    ),
    "lists or objects in the column 'label'": (
        {"a.json": records(lambda text, label: {"text": text, "label": [label, "other"]})},
        {},
        [({"several_labels": "first"}, BOTH)],
    ),
    "no sheet 'Data'": (
        {"a.xlsx": workbook([("text", "label"), *ROWS])},
        {"sheet": "Data"},
        [({"sheet": "Sheet"}, BOTH)],
    ),
    "Every text in a.csv is empty": (
        {"a.csv": table("text,words,label", ",{text},{label}")},
        {},
        [({"text_column": "words"}, BOTH)],
    ),
    "No text in a.csv has a label": (
        {"a.csv": table("text,label,mood", "{text},,{label}")},
        {},
        [({"label_column": "mood"}, BOTH), ({"no_labels": True}, ONE)],
    ),
    "categories, and the limit is 200": (
        {"a.csv": TABLE + "".join(f"Dish {n}.,rare {n}\n" for n in range(200))},
        {},
        [({"min_rows": 2}, BOTH)],
    ),
    "files for more than 200 categories": (
        {f"{n}.txt": f"Dish {n}." for n in range(201)},
        {},
        [({"no_labels": True}, {"a": 201})],
    ),
    "at least 7 rows": ({"a.csv": TABLE}, {"min_rows": 7}, [({"min_rows": 6}, BOTH)]),
    "too little text in 'rare'": ({"a.csv": TABLE + "Odd.,rare"}, {}, [({"min_rows": 2}, BOTH)]),
    "too little text in '0'": (
        {"a.csv": table("text,label,mood", "{text},{n},{label}")},
        {},
        [({"label_column": "mood"}, BOTH)],
    ),
    "takes one character": ({"a.csv": TABLE}, {"separator": ",,"}, [({"separator": ","}, BOTH)]),
    "not both": (
        {"a.csv": TABLE},
        {"no_header": True, "header_row": 1},
        [({"no_header": False}, BOTH)],
    ),
}


@pytest.mark.parametrize("cause", SETTLED_BY_AN_OPTION)
def test_an_advised_option_reads_the_file(tmp_path, cause):
    files, options, ways_on = SETTLED_BY_AN_OPTION[cause]
    error = refusal(tmp_path / "refused", files, options)
    assert cause in str(error)
    for number, (advised, rows) in enumerate(ways_on):
        assert next(iter(advised)) in {option.name for option in error.message.options}
        (tmp_path / str(number)).mkdir()
        assert read(tmp_path / f"{number}/a", files, options | advised) == rows


# The advice: the files that get it, and those files once it has been followed.
SETTLED_BY_AN_EDIT = {
    "Save it as one of": ({"a.docx": TABLE}, {"a.csv": TABLE}),
    "Save it as UTF-8": ({"a.csv": TABLE.encode("utf-16")}, {"a.csv": TABLE}),
    "Save it as a list of records": (
        {"a.json": json.dumps({"a": {"b": ["Fine."]}, "c": {"d": ["Poor."]}})},
        {"a.json": RECORDS},
    ),
    "Give each text a row of its own": (
        {"a.json": records(lambda text, label: {"text": [text, "Yes."], "label": label})},
        {"a.json": RECORDS},
    ),
    "Give each one label": ({"a.csv": TABLE + "Odd.,good|poor\n" * 6}, {"a.csv": TABLE}),
    "Rename one": (
        {"a.csv": table("text,text,label", "{text},{n},{label}")},
        {"a.csv": table("text,number,label", "{text},{n},{label}")},
    ),
    "Put double quotes around": (
        {"a.csv": table("text,label", "Well, {text},{label}")},
        {"a.csv": table("text,label", '"Well, {text}",{label}')},
    ),
    "Close or remove that quote": (
        {"a.csv": TABLE.replace("Dish 2 was good.", '"Dish 2 was good.')},
        {"a.csv": TABLE.replace("Dish 2 was good.", '"Dish 2 was good."')},
    ),
    "call the two text.txt and labels.txt": (
        {"reviews.txt": TEXTS, "moods.txt": LABELS},
        {"text.txt": TEXTS, "labels.txt": LABELS},
    ),
    "a folder with one for each category": (
        {"good.pdf": "?", "poor.pdf": "?"},
        {
            label: "\n".join(t for t, word in ROWS if word in label)
            for label in ("good.txt", "poor.txt")
        },
    ),
    "save it unpacked": (
        {"a.csv.gz": gzip.compress((TABLE + " " * 50_000).encode())},
        {"a.csv": TABLE + " " * 50_000},
    ),
    "Remove the columns that are not needed": (
        {"a.csv": table("text,label," + ",".join(f"note {n}" for n in range(20)))},
        {"a.csv": TABLE},
    ),
}


@pytest.mark.parametrize("advice", SETTLED_BY_AN_EDIT)
def test_an_advised_edit_makes_the_file_readable(tmp_path, monkeypatch, advice):
    monkeypatch.setattr("catgan.data.files.archives.ALWAYS_UNPACKED", 1000)
    monkeypatch.setattr("catgan.data.files.rows.MAX_MISSING_CELLS", 100)
    refused, edited = SETTLED_BY_AN_EDIT[advice]
    assert advice in str(refusal(tmp_path / "refused", refused, {}))
    assert read(tmp_path / "edited", edited, {}) == BOTH


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", "\n" * 200 + TABLE, "empty rows"),
        ("a.xlsx", workbook([]), "a.xlsx is empty"),
        ("a.json", "[]", "a.json holds no rows"),
        ("a.json", "[{}, {}]", "records of a.json are empty"),
        ("a.json", json.dumps([dict.fromkeys(range(1001), 1)] * 2), "over 1,000 different keys"),
    ],
    ids=range(6),
)
def test_a_file_with_nothing_to_read_says_why(tmp_path, name, content, cause):
    assert cause in str(refusal(tmp_path / "a", {name: content}, {}))


def test_an_unknown_encoding_suggests_known_ones(tmp_path):
    error = refusal(tmp_path / "refused", {"a.csv": TABLE}, {"encoding": "ansi 8"})
    for name in ("utf-8", "utf-16", "cp1252"):
        assert name in str(error)
        assert read(tmp_path / name, {"a.csv": TABLE.encode(name)}, {"encoding": name}) == BOTH


def test_a_missing_corpus_gives_the_command_that_builds_it(tmp_path, run, monkeypatch):
    built = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(building, "build", lambda corpus, out, _: built.append((corpus.name, out)))
    with pytest.raises(CatGANError, match="There is no file or folder") as caught:
        load("yelp", Reading())
    run(*str(caught.value).partition("Build it with: catgan ")[2].split())
    assert built == [("yelp", Path("yelp"))]


def test_several_tables_are_not_read_as_one(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"train": ROWS, "test": ROWS}))
    with pytest.raises(CatGANError, match="must hold one table, and has 2"):
        read_table(tmp_path / "a.json", [])


def test_a_hub_dataset_with_several_configurations_is_read_once_one_is_chosen(monkeypatch):
    def load_dataset(repo, config):
        if config is None:
            raise ValueError("Config name is missing.")
        return {config: Dataset.from_list(json.loads(RECORDS))}

    monkeypatch.setattr("datasets.load_dataset", load_dataset)
    with pytest.raises(CatGANError, match="choose one with --config"):
        load("hf://someone/reviews", Reading())
    with pytest.raises(CatGANError, match=r"has no train split\. It has: test"):
        load("hf://someone/reviews", Reading(config="test"))
    assert load("hf://someone/reviews", Reading(config="train")).rows == BOTH
