"""The forms and layouts in which well-known data sets come."""

import gzip
import json
import zipfile
from dataclasses import replace

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset

from catgan.data.loading import load, load_transfer_test
from catgan.data.reading import Reading
from catgan.data.tables import read_table
from catgan.errors import CatGANError
from catgan.study.sheets import read_ratings

ROWS = [(f"Dish {n} was {word}.", word) for n in range(6) for word in ("good", "poor")]
BOTH = {"good": 6, "poor": 6}


def lines(form, rows=ROWS):
    return "".join(form.format(text=text, label=label) + "\n" for text, label in rows)


TEXTS, TABLE = lines("{text}", ROWS[:6]), "text,label\n" + lines("{text},{label}")


def saved(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / next(iter(files)) if len(files) == 1 else folder


def notes_on(path, **options):
    return list(map(str, load(path, Reading(**options)).account.notes))


@pytest.mark.parametrize(
    ("name", "content", "said", "options"),
    [
        ("a.csv", lines("{label},{text}"), "--no-header", {"no_header": True}),
        (
            "a.csv",
            lines('"{label}","A title","{text}"'),
            "--no-header",
            {"no_header": True, "text_column": "3", "label_column": "1"},
        ),
        ("a.tsv", lines("{label}\tWell, {text}"), "--no-header", {"no_header": True}),
        ("a.txt", lines("{text};{label}"), "semicolon", {"separator": ";", "no_header": True}),
        ("a.txt", lines("{text}@{label}"), "--separator @", {"separator": "@", "no_header": True}),
        ("a.label", lines("{label} {text}"), "first-space", {"separator": "first-space"}),
        ("a.txt", lines("{text} {label}"), "last-space", {"separator": "last-space"}),
        (
            "a.csv",
            TABLE.replace("label", "label,,", 1) + "So,poor, so",
            "Row 14",
            {"skip_bad_rows": True},
        ),
        (
            "a.csv",
            "Words,Kind\n" + lines("{text},{label}") + "Why?,question\nWho?,question\n",
            "'Words', 'Kind'",
            {"text_column": "words", "label_column": "2", "min_rows": 3},
        ),
        ("a.csv", "By,Ann\nOn,Monday\nIn,Leeds\n" + TABLE, "'By', 'Ann'", {"header_row": 4}),
    ],
    ids=range(10),
)
def test_a_doubt_names_the_option_that_settles_it(tmp_path, name, content, said, options):
    path = saved(tmp_path, {name: content})
    try:
        message = " ".join(notes_on(path))
    except CatGANError as error:
        message = str(error)
    assert said in message
    loaded = load(path, Reading(**options))
    assert (loaded.rows, loaded.account.notes) == (BOTH, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Collection", lines("{label}\t{text}")),
        ("a.txt", "Review\tLiked\n" + lines("{text}\t{label}")),
        ("a.txt", lines('"{label}"\t"{text}"')),
        ("cooking.train", lines("__label__{label} {text}")),
        ("a.jsonl", lines('{{"text": "{text}", "label": ["{label}"]}}')),
        ("a.json", json.dumps(dict(ROWS))),
        ("a.json", json.dumps({"train": ROWS, "val": ROWS[:2]})),
    ],
    ids=range(7),
)
def test_labels_are_not_trained_as_words(tmp_path, name, content):
    loaded = load(saved(tmp_path, {name: content}), Reading())
    assert loaded.rows == BOTH
    assert {len(row) for rows in loaded.corpus.train.values() for row in rows} == {5}


def test_json_lists_that_do_not_belong_together_are_refused_with_an_example(tmp_path):
    document = {"a": {"b": ["Fine."]}, "c": {"d": ["Poor."]}}
    with pytest.raises(CatGANError, match=r"a.json holds no list of rows.*Save it as a list of"):
        load(saved(tmp_path, {"a.json": json.dumps(document)}), Reading())


def test_plain_lines_stay_plain_and_have_no_columns_to_choose(tmp_path):
    path = saved(tmp_path, {"a.txt": TEXTS + "Title, description\n" + TEXTS})
    loaded = load(path, Reading())
    assert (loaded.rows, loaded.account.notes) == ({"a": 13}, [])
    with pytest.raises(CatGANError, match="no column"):
        load(path, Reading(label_column="nosuch"))


def test_a_first_row_of_data_is_not_taken_for_a_header_in_silence(tmp_path):
    path = saved(tmp_path, {"a.csv": lines("{label},{text}")})
    (note,) = notes_on(path, text_column="2", label_column="1")
    assert "--no-header" in note


def test_labels_that_differ_by_a_full_stop_are_pointed_out(tmp_path):
    path = saved(tmp_path, {"a.csv": TABLE + "Fine.,Good.\n" * 2})
    assert "'Good.' and 'Good'" in notes_on(path)[0]


def test_rows_with_several_labels_are_counted(tmp_path):
    content = lines("__label__{label} {text}") + "__label__good __label__poor Mixed.\n"
    account = load(saved(tmp_path, {"a.txt": content}), Reading()).account
    assert (account.read, account.dropped) == (13, {"rows with several labels": 1})


@pytest.mark.parametrize(
    ("roles", "unread"),
    [
        ({"bus.txt": "train bus", "car.txt": "train car", "train.txt": "train train"}, []),
        ({"exam.txt": "train exam", "quiz.txt": "train quiz", "test.txt": "train test"}, []),
        ({"a.csv": "train a", "b.csv": "train b"}, ["README.txt", "a.xlsx", "notes.pdf"]),
        ({"bus/": "train bus", "car/": "train car", "train/": "train train"}, []),
        (
            {"train/a/": "train a", "train/b/": "train b", "test/a/": "test a"},
            ["imdb.vocab", "train/unsup/", "train/urls_pos.txt"],
        ),
        ({"s.train.0": "train 0", "s.train.1": "train 1", "s.dev.0": "valid 0"}, ["reference.0"]),
        ({"rt.neg": "train neg", "rt.pos": "train pos"}, []),
        ({"a_train.txt": "train a", "b_train.txt": "train b", "a_test.txt": "test a"}, []),
        ({"a/train.txt": "train a", "b/train.txt": "train b", "a/dev.txt": "valid a"}, []),
        ({"cafe_train.tsv": "train None", "cafe_test.tsv": "test None"}, []),
        ({"cafeTrain_raw.tsv": "train None", "cafeTest_raw.tsv": "test None"}, []),
        ({"train.tsv": "train None", "val.tsv": "valid None"}, ["sample_submission.csv"]),
        ({"train.tsv": "train None", "test.csv": "test None"}, []),
    ],
    ids=lambda value: next(iter(value), "-"),
)
def test_each_file_of_a_folder_has_its_role_or_is_named(tmp_path, roles, unread):
    contents = {"csv": "text\n" + TEXTS, "tsv": TABLE.replace(",", "\t")}
    files = {}
    for name in [*roles, *unread]:
        inside = [f"{name}{n}.txt" for n in range(3)] if name.endswith("/") else [name]
        files |= dict.fromkeys(inside, contents.get(name[-3:], TEXTS))
    account = load(saved(tmp_path, files), Reading()).account
    assert {file.name: f"{file.split} {file.category}" for file in account.files} == roles
    assert account.unread == unread
    assert account.read == account.used + sum(account.dropped.values())


def test_a_name_that_could_be_a_split_can_be_made_one(tmp_path):
    folder = saved(tmp_path, {"train.txt": TEXTS, "vocab.txt": TEXTS})
    assert "--file-names splits" in notes_on(folder)[0]
    assert load(folder, Reading(file_names="splits")).account.unread == ["vocab.txt"]


def test_the_papers_test_files_are_a_transfer_test(tmp_path):
    folder = saved(tmp_path, {"sentiment.test.0": "bad food .\n", "sentiment.test.1": "good .\n"})
    assert load_transfer_test(folder).sources == {"0": [["bad", "food", "."]], "1": [["good", "."]]}


def test_a_workbook_names_its_other_sheets(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["text", "label"])
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        frame.to_excel(book, sheet_name="Old")
        frame.assign(label=pd.to_datetime(["2020-01-01"] * 12)).to_excel(book, sheet_name="New")
    assert "'New'. Choose another with --sheet" in notes_on(tmp_path / "a.xlsx")[0]
    assert load(tmp_path / "a.xlsx", Reading(sheet="new")).rows == {"2020-01-01": 12}


def test_parquet_keeps_the_names_of_its_classes(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    rows = Dataset.from_dict({"text": [text for text, _ in ROWS], "label": [0, 1] * 6})
    rows.cast_column("label", ClassLabel(names=list(BOTH))).to_parquet(tmp_path / "a.parquet")
    assert load(tmp_path / "a.parquet", Reading()).rows == BOTH
    assert load(tmp_path / "a.parquet", Reading(max_rows=10)).rows.keys() == BOTH.keys()
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.xlsx"])
def test_the_limit_is_on_what_an_archive_unpacks_to(tmp_path, monkeypatch, name):
    monkeypatch.setattr("catgan.data.files.archives.MAX_FILE_BYTES", 1 << 20)
    path = saved(tmp_path, {name: gzip.compress(bytes(2 << 20))})
    if not name.endswith("gz"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.csv", bytes(2 << 20))
    with pytest.raises(CatGANError, match=f"{name} unpacks to over 1 MB"):
        load(path, Reading())


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.tgz", "a.xlsx", "a.parquet", "a.json"])
def test_a_damaged_file_is_named(tmp_path, name):
    with pytest.raises(CatGANError, match=f"{name} is (damaged|not valid JSON in line 1)"):
        load(saved(tmp_path, {name: TABLE}), Reading())


def test_too_many_rows_are_refused_unless_a_sample_is_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr("catgan.data.files.rows.MAX_ROWS", 11)
    path = saved(tmp_path, {"a.csv": TABLE})
    with pytest.raises(CatGANError, match="--max-rows"):
        load(path, Reading())
    assert load(path, Reading(max_rows=10)).account.used == 10


def test_every_row_can_be_trained_on(tmp_path):
    corpus = load(saved(tmp_path, {"a.csv": TABLE}), Reading(no_hold_out=True)).corpus
    assert [len(rows) for rows in corpus.train.values()] == [6, 6]
    assert corpus.valid["good"][0] in corpus.train["good"]
    assert corpus.arguments == ("a.csv", "--no-hold-out")


def test_the_news_recipe_is_the_news_corpus(tmp_path, monkeypatch):
    folder = saved(tmp_path / "news", {"train/news.txt": TEXTS, "test/news.txt": TEXTS})
    monkeypatch.setattr("catgan.data.public.building.cached", {"corpus:news": folder}.get)
    recipe, corpus = (load(data, Reading()).corpus for data in ("recipe:wmt17-news", "corpus:news"))
    assert recipe == replace(corpus, name="wmt17-news", arguments=("recipe:wmt17-news",))


def test_a_command_without_an_option_does_not_advise_it(tmp_path):
    with pytest.raises(CatGANError, match=r"Row 14 .* holds ','\.$"):
        read_table(saved(tmp_path, {"a.csv": TABLE + "a,b,c"}), ["text"])


@pytest.mark.parametrize(
    ("content", "said", "options"),
    [
        ("rater,item,model,score\na,1,A,4\nb,1,A,2\nc,1,A,NA\nd,1,A,n/a", None, {}),
        (
            "Who,item,model,Mark\na,1,A,4\nb,1,A,2",
            "--column rater=",
            {"columns": ["rater=who", "score=4"]},
        ),
        (
            "rater,item,model,mood,score\na,1,A,x,4\nb,1,A,x,2",
            "category=",
            {"columns": ["category="]},
        ),
        (
            "item,model,category,a,b,c\n1,A,x,4,2,",
            "--rater-columns",
            {"rater_columns": ["a, b", "c"]},
        ),
        (
            "rater,item,model,category,criterion,score\na,1,A,x,fluency,4\na,1,A,x,content,2",
            "'criterion'.*--column question=",
            {"columns": ["question=criterion"]},
        ),
    ],
    ids=range(5),
)
def test_a_rating_sheet_can_name_its_columns(tmp_path, content, said, options):
    path = saved(tmp_path, {"a.csv": content})
    if said:
        with pytest.raises(CatGANError, match=said):
            read_ratings(path)
    ratings = read_ratings(path, **options)
    assert ratings["score"].tolist() == [4, 2]
    assert len(ratings.groupby(["rater", "question", "category"])) == 2
