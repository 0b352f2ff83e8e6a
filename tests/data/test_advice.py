"""A file is read rightly, or a message names the cause and a way on that works."""

import json
import shutil
import socket
from pathlib import Path

import datasets
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catgan.data import inspection
from catgan.data.labels import joined_labels
from catgan.data.loading import load, load_rows
from catgan.data.reading import Reading
from catgan.data.spreadsheet import guarded, safe_csv, unguarded
from catgan.data.tables import read_lines, read_table
from catgan.errors import CatGANError, Message, Option

FILES = Path(__file__).with_name("files")
TEXTS = (FILES / "parallel/train_text.txt").read_text()
LABELS = (FILES / "parallel/train_labels.txt").read_text()
NAMES = ["kettle", "fan", "clock", "radio"]


def refusal(path, **options):
    with pytest.raises(CatGANError) as caught:
        load(path, Reading(**options))
    return caught.value


def saved(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    return folder


def following_advice(path):
    """The rows that are read with the values that the refusal advises."""
    options = {
        option.name: option.value for option in refusal(path).message.options if option.value
    }
    return load_rows(path, Reading(**options))[0]["train"]


def test_joined_labels_are_refused_with_three_ways_on():
    path = FILES / "joined-labels.csv"
    error = refusal(path)
    assert "16 rows of joined-labels have several labels, such as 'delivery,price'" in str(error)
    ways = {o.value: load(path, Reading(**{o.name: o.value})) for o in error.message.options}
    assert ways["drop"].rows == {"delivery": 8, "price": 8}
    assert ways["drop"].account.dropped == {"rows with several labels": 16}
    assert ways["first"].rows == {"delivery": 16, "price": 16}
    assert len(ways["keep"].rows) == 4


@pytest.mark.parametrize(
    ("labels", "joined"),
    [
        (["a", "b", "A; B", "a|c", "a b", "b/a", "a+b"], ["A; B", "a|c", "a b", "b/a", "a+b"]),
        (["['a']", "['a', 'b']", "['b']"], ["['a', 'b']"]),
        (["a,b", "b,c", "a,c"], ["a,b", "b,c", "a,c"]),
        (["good", "very good", "Sci/Tech", "Food, drink", "Home, garden", "good,"], []),
        (["billing/late", "billing/lost", "post/late", "post/lost"], []),
        (["0", "1", "1,0", "+1", "-1"], []),
    ],
)
def test_which_labels_are_several(labels, joined):
    assert list(joined_labels(labels)) == joined


def test_texts_and_labels_in_two_files_are_one_table():
    loaded = load(FILES / "parallel", Reading())
    assert loaded.rows == {"negative": 8, "positive": 8}
    assert all("broke" in sentence for sentence in loaded.corpus.train["negative"])
    assert (loaded.account.unread, loaded.account.notes) == ([], [])


@pytest.mark.parametrize(
    ("pairs", "unread"),
    [
        ({"train/seq.in": "train/label", "dev/seq.in": "dev/label"}, ["train/seq.out"]),
        ({"train_text.txt": "train_labels.txt", "val_text.txt": "val_labels.txt"}, ["README.txt"]),
        ({"train.txt": "train.labels"}, []),
        ({"reviews.txt": "Labels.txt"}, []),
    ],
)
def test_other_pairs_of_texts_and_labels(tmp_path, pairs, unread):
    files = dict.fromkeys([*pairs, *unread], TEXTS) | dict.fromkeys(pairs.values(), LABELS + "\n")
    loaded = load(saved(tmp_path, files), Reading())
    assert (loaded.rows, loaded.account.unread) == ({"0": 8, "1": 8}, unread)
    assert [file.split for file in loaded.account.files] == ["train", "valid"][: len(pairs)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"text.txt": TEXTS, "labels.txt": LABELS[2:]}, "has 15 lines and text.txt has 16"),
        ({"reviews.txt": TEXTS, "moods.txt": LABELS}, "moods.txt seems to hold labels"),
        ({"a.txt": TEXTS, "b.txt": TEXTS, "labels.txt": "a\nb"}, "labels.txt seems to hold"),
    ],
)
def test_a_file_of_labels_is_a_category_only_on_request(tmp_path, files, cause):
    error = refusal(saved(tmp_path, files))
    assert cause in str(error)
    assert error.message.options == [Option("file_names", "categories")]
    assert len(load(tmp_path, Reading(file_names="categories")).rows) == len(files)


def test_the_advice_on_a_label_studio_export_reads_it():
    rows = following_advice(FILES / "label-studio.json")
    assert rows[0] == ("The kettle works really well.", "positive")
    assert [label for _, label in rows] == ["positive"] * 8 + ["negative"] * 8


def test_records_inside_other_objects_are_found():
    assert list(load(FILES / "rasa.json", Reading()).rows.values()) == [8, 8]


def utterances(verb):
    pieces = ([{"text": f"{verb} the "}, {"text": n, "entity": "x"}, {"text": "."}] for n in NAMES)
    return [{"data": data} for data in pieces]


@pytest.mark.parametrize(
    "document",
    [
        {verb: utterances(verb) for verb in ("Buy", "Mend")},
        {"lang": "en", "intents": {v: {"utterances": utterances(v)} for v in ("Buy", "Mend")}},
    ],
    ids=["texts in pieces", "a list under each category"],
)
def test_the_advice_on_nested_intents_reads_them(tmp_path, document):
    rows = following_advice(saved(tmp_path, {"a.json": json.dumps(document)}) / "a.json")
    assert rows == [(f"{verb} the {name}.", verb) for verb in ("Buy", "Mend") for name in NAMES]


def test_a_column_that_holds_lists_of_texts_is_refused(tmp_path):
    records = [{"tag": v, "text": [f"{v} the {n}." for n in NAMES]} for v in ("Buy", "Mend")]
    path = saved(tmp_path, {"a.json": json.dumps({"intents": records})}) / "a.json"
    assert "lists or objects in the column 'text'. Give each text a row" in str(refusal(path))


def test_a_row_on_which_annotators_disagree_is_dropped(tmp_path):
    votes = ["aa", "aa", "bb", "b", "ab"]
    records = [{"text": f"Dish {n}.", "by": [{"tag": t} for t in v]} for n, v in enumerate(votes)]
    path = saved(tmp_path, {"a.json": json.dumps(records)}) / "a.json"
    loaded = load(path, Reading(label_column="by.tag"))
    assert loaded.rows == {"a": 2, "b": 2}
    assert loaded.account.dropped == {"rows with several labels": 1}


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.parquet", "a.zip", "a.jsonl.gz"])
def test_a_git_lfs_pointer_is_named(tmp_path, name):
    path = shutil.copy(FILES / "lfs-pointer.csv", tmp_path / name)
    for read in (
        lambda: load(path, Reading()),
        lambda: read_table(path, []),
        lambda: read_lines(path),
    ):
        with pytest.raises(CatGANError, match="Git LFS pointer: the real file was not downloaded"):
            read()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1251", "utf-16-le"])
def test_another_encoding_gets_a_plain_choice(tmp_path, encoding):
    word = "Tea" if encoding == "utf-16-le" else "Чай"  # With no mark, this is valid UTF-8 too.
    (tmp_path / "a.csv").write_text(f"text,label\n{word} 1.,a\n{word} 2.,a\n", encoding)
    error = refusal(tmp_path / "a.csv")
    assert "codec" not in str(error)
    assert Option("encoding", encoding) in error.message.options
    assert word.lower() in load(tmp_path / "a.csv", Reading(encoding=encoding)).corpus.counts


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("text,label\n\n", {}, "a.csv has a header but no rows below it"),
        ("text\n", {}, "a.csv has a header but no rows below it"),
        ("text,label\n,a\n", {}, "Every text in a.csv is empty"),
        ("text,label\nTea,\n", {}, "No text in a.csv has a label"),
        (TEXTS, {}, "a.csv has only one column, and its first row is no usual name"),
        ("text\n" + TEXTS, {"label_column": "text"}, "only one column, so it has no column of"),
    ],
    ids=range(6),
)
def test_a_table_with_too_little_in_it_names_what_it_lacks(tmp_path, content, options, cause):
    assert cause in str(refusal(saved(tmp_path, {"a.csv": content}) / "a.csv", **options))


def test_one_column_is_one_category_and_says_so(tmp_path):
    loaded = load(saved(tmp_path, {"a.csv": TEXTS}) / "a.csv", Reading(no_header=True))
    assert loaded.rows == {"a": 16}
    assert "only one column, so all its rows are one category" in str(loaded.account.notes[0])


def test_the_record_of_inspect_has_options_as_data(tmp_path):
    failure = inspection.failure(refusal(FILES / "label-studio.json"))
    message = Message.from_json(json.loads(json.dumps(failure["error_parts"])))
    assert str(message) == failure["error"]
    assert Option("text_column", "data.text") in message.options
    assert "data.text" in failure["columns"]["all"]
    report = inspection.inspect(load(FILES / "parallel", Reading()))
    warnings = list(map(Message.from_json, report["warning_parts"]))
    assert list(map(str, warnings)) == report["warnings"]
    assert warnings[0].options == [Option("preset", "pretrained")]


def test_a_frame_has_the_rows_numbers_and_no_blank_row_or_second_header(tmp_path):
    content = "My file\n\nWho,Said,Note\nann,Hi,\n,,\nWho,Said,Note\n,,late\nbo,,\n"
    table = read_table(saved(tmp_path, {"a.csv": content}) / "a.csv", ["who", "said"])
    columns = {"rater": "Who", "text": "Said"}
    assert table.frame(columns).to_dict("index") == {
        4: {"rater": "ann", "text": "Hi"},
        8: {"rater": "bo", "text": ""},
    }
    assert list(table.frame(columns, keep_empty=True).index) == [4, 5, 7, 8]


def test_signed_numbers_are_not_guarded_and_formulas_are():
    assert [guarded(cell) for cell in ("+1", "-1", "-0.5", "+1e-3")] == [
        "+1",
        "-1",
        "-0.5",
        "+1e-3",
    ]
    for cell in ("=1", "-1+1", "+A1", "@ann", " =1", "\t-1+A1", "-", "-1\n=1"):
        assert guarded(cell) == f"'{cell}"


@given(st.text("'=+-@ 1a"))
def test_a_guard_comes_off_exactly(cell):
    assert unguarded(guarded(cell)) == cell


def test_what_we_write_reads_back_as_it_was(tmp_path):
    rows = [("=1+1 is two", "+1"), ("@ann hello", "-1"), ("'-ish' words", "@x"), ("'Tis", "-")]
    path = tmp_path / "a.csv"
    path.write_text(safe_csv(pd.DataFrame(rows, columns=["text", "-label"])))
    assert load_rows(path, Reading())[0]["train"] == rows
    assert read_table(path, ["text"]).columns == ["text", "-label"]
    assert list(load(FILES / "signed-labels.csv", Reading()).rows) == ["+1", "-1"]


def test_reading_a_local_file_reaches_for_no_network(tmp_path, monkeypatch):
    attempts = []

    def refuse(*address):
        attempts.append(address)
        raise OSError

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    datasets.Dataset.from_dict({"text": TEXTS.splitlines()}).to_parquet(tmp_path / "a.parquet")
    assert load(tmp_path / "a.parquet", Reading()).rows == {"a": 16}
    assert attempts == []
