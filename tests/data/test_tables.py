import json
import subprocess
import sys

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, Features, Translation

from catgan.data.loading import load, load_corpus
from catgan.data.reading import Reading
from catgan.data.recipes import RECIPES
from catgan.errors import CatGANError
from tests.stand_in_hub import Repo

FRAME = pd.DataFrame(
    [(f"Café {n} isn't \"bad\", no; it's\nfine!", ["NA", "null"][n % 2]) for n in range(40)],
    columns=["text", "label"],
)
CSV = FRAME.to_csv(index=False)


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", FRAME.to_csv(index=False, sep="\t")),
        ("a.CSV", "\ufeff" + FRAME.to_csv(index=False, sep=";", lineterminator="\r\n")),
        ("a[1].csv", "My reviews\n\n" + CSV.replace("text,label", " Review ,SENTIMENT") + ",\n\n"),
        ("a.csv", FRAME[["label", "text"]].to_csv()),
        ("a.jsonl", FRAME.to_json(orient="records", lines=True) + "\n"),
        ("a.json", FRAME.to_json(orient="records")),
        ("a.parquet", FRAME.to_parquet()),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_every_form_reads_like_the_clean_one(tmp_path, name, content):
    clean, other = (
        load_corpus(saved(tmp_path, *file)) for file in (("b.csv", CSV), (name, content))
    )
    assert clean.categories == ["NA", "null"]
    assert clean.train["NA"][0][2:6] == ["isn't", '"', "bad", '"']
    assert (other.train, other.valid, other.test) == (clean.train, clean.valid, clean.test)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_names_the_option_that_cures_it(tmp_path, encoding):
    path = saved(tmp_path, "a.csv", CSV.encode(encoding))
    with pytest.raises(CatGANError, match="--encoding"):
        load_corpus(path)
    assert load_corpus(path, Reading(encoding=encoding)).train["NA"][0][0] == "café"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("words,mood\na,b\n", "--text-column.*'words', 'mood'"),
        ("text,mood\na,b\n", "--label-column"),
        ("text,label\ngood, very,pos\n", "Row 2 .* more cells"),
        ("text,label\n", "no category"),
        (CSV + "alone,rare\n", "'rare'.*--min-rows 2"),
        ("text,label\n" + "".join(f"a,{n}\n" for n in range(201)), "limit is 200"),
    ],
    ids=range(6),
)
def test_a_bad_table_names_its_cause(tmp_path, content, message):
    with pytest.raises(CatGANError, match=message):
        load_corpus(saved(tmp_path, "a.csv", content))


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(501 << 20)
    with pytest.raises(CatGANError, match="500 MB"):
        load_corpus(tmp_path / "a.csv")


def test_labels_merge_across_case_and_number_format(tmp_path):
    rows = "".join(
        f"a b,{label}\n" for label in ["Pos", "\uff50os ", "Pos", "1", "1.0", "10", "10"]
    )
    assert load(saved(tmp_path, "a.csv", f"text,label\n{rows}"), Reading()).rows == {
        "1": 2,
        "10": 2,
        "Pos": 3,
    }


def test_a_documents_sentences_stay_in_one_split(tmp_path):
    text = "\n".join(f"Mr. Lee paid 3.50 for dish{n} today. " * 6 for n in range(20))
    corpus = load_corpus(saved(tmp_path, "a.txt", text))
    dishes = [
        {row[-3] for row in split["a"]} for split in (corpus.train, corpus.valid, corpus.test)
    ]
    assert list(map(len, dishes)) == [16, 2, 2]
    assert len(corpus.train["a"]) == 16 * 6


def test_inspect_counts_what_training_would_see(run, tmp_path):
    rows = "a b,x\n" * 20 + "a b c,y\n" * 10 + ",x\nno label,\n" + "w " * 70 + ",y\n"
    path = saved(tmp_path, "a.csv", f"text,label\n{rows}")
    found = json.loads(run("inspect", path, "--json"))
    assert (found["categories"], found["vocabulary"]) == ({"x": 20, "y": 10}, 3)
    assert (found["duplicates"], found["unknown_rate"], found["lengths"]["max"]) == (22, 0, 3)
    assert list(found["dropped"].values()) == [1, 1, 1]
    assert "1 rows with no label" in run("inspect", path)


@pytest.mark.parametrize(
    ("address", "names"),
    [
        ("hf://someone/reviews", ["neg", "pos"]),
        ("recipe:rotten-tomatoes", ["negative", "positive"]),
    ],
)
def test_a_hub_dataset_keeps_its_splits_and_label_names(hub, tmp_path, address, names):
    files = {}
    for split, count in (("train", 30), ("validation", 8), ("test", 6)):
        rows = Dataset.from_dict({"text": ["Fine."] * count, "label": [0, 1] * (count // 2)})
        rows.cast_column("label", ClassLabel(names=["neg", "pos"])).to_parquet(tmp_path / "part")
        files[f"{split}.parquet"] = (tmp_path / "part").read_bytes()
    for name in ("someone/reviews", RECIPES["rotten-tomatoes"].dataset):
        hub.repos["dataset", name] = Repo(files=files)
    printed = subprocess.check_output(
        [sys.executable, "-m", "catgan", "inspect", address, "--json"]
    )
    assert list(json.loads(printed)["sentences"].values()) == [
        dict.fromkeys(names, n) for n in (15, 4, 3)
    ]


def test_a_recipe_samples_a_nested_column_of_a_large_dataset(monkeypatch):
    pairs = [{"de": f"Satz {n}.", "en": f"Line {n}."} for n in range(50)]
    features = Features({"translation": Translation(["de", "en"])})
    rows = Dataset.from_dict({"translation": pairs}, features)
    monkeypatch.setattr("datasets.load_dataset", lambda repo, config: {"train": rows})
    monkeypatch.setattr("catgan.data.files.rows.MAX_ROWS", 20)
    loaded = load("recipe:wmt17-mixed", Reading(max_rows=20))
    assert (loaded.account.read, loaded.rows) == (50, {"wmt17-mixed": 20})
    assert {sentence[0] for sentence in loaded.corpus.train["wmt17-mixed"]} == {"line"}


@pytest.mark.parametrize("ending", ["", "\n", "\nFine.,b\n"])
def test_an_open_quote_is_refused_even_on_the_last_line(tmp_path, ending):
    with pytest.raises(CatGANError, match=r"Row 42 of a\.csv opens a quote and does not close it"):
        load(saved(tmp_path, "a.csv", f'{CSV}"Bad,a{ending}'), Reading())
