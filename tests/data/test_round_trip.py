"""Any table, written in any supported way, reads back the same or is refused by name."""

import csv
import gzip
import io
import json
import random
import tarfile
import zipfile
from collections import Counter

import pandas as pd
import pytest

from catgan.data.loading import load
from catgan.data.locating import read_source
from catgan.data.reading import Reading
from catgan.errors import CatGANError

WORDS = ["soup", "was", "Café", "NA", "null", "007", "1.50", "2020-01-02", "text", "label", "好"]
MARKS = [",", ";", "|", '"', '""', "'", "\t", "\n", "\\", "#", "{", "\x85", "\u2028", "pos", ",neg"]
LABELS = [
    ["pos", "neg"],
    ["0", "1", "10"],
    ["NA", "null"],
    ["question", "text"],
    ["2020-01-01", "a"],
]


def random_rows(rng, marks):
    labels = rng.choice(LABELS)
    rows = []
    for index in range(rng.randint(12, 30)):
        parts = [*rng.choices(WORDS + marks, k=rng.randint(1, 6)), f"a b c{index}"]
        rng.shuffle(parts)
        rows.append((" ".join(parts).strip(), labels[index % len(labels)]))
    return rows


def separated(rows, rng, mark, quoted=True):
    """In either order of columns, perhaps with no header, a title, empty rows or a BOM."""
    order, header = rng.choice([1, -1]), rng.random() < 0.7
    lines = [("Text", "LABEL")[::order]] * header + [row[::order] for row in rows]
    lines.insert(rng.randint(1, len(lines)), rng.choice([(), ("", "")]))
    lines = [("My reviews",), ()] * (header and rng.random() < 0.3) + lines
    out, end = io.StringIO(), rng.choice(["\n", "\r\n"])
    if quoted:
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(out, delimiter=mark, lineterminator=end, quoting=quoting).writerows(lines)
    else:
        out.writelines(mark.join(line) + end for line in lines)
    return out.getvalue().encode(rng.choice(["utf-8", "utf-8-sig"])), Reading(no_header=not header)


def frame(rows):
    return pd.DataFrame(rows, columns=["text", "label"])


def workbook(rows):
    frame(rows).to_excel(out := io.BytesIO(), startrow=2)
    return out.getvalue()


def by_category(rows):
    return {label: [text for text, own in rows if own == label] for _, label in rows}


ONE_LINE = [mark for mark in MARKS if mark not in "\t\n"]
ORIENTS = ("records", "columns", "index", "split", "table", "values")
FORMS = {
    "commas.csv": lambda rows, rng: separated(rows, rng, ","),
    "semicolons.csv": lambda rows, rng: separated(rows, rng, ";"),
    "bars.csv": lambda rows, rng: separated(rows, rng, "|"),
    "tabs.tsv": lambda rows, rng: separated(rows, rng, "\t"),
    "unquoted.tsv": lambda rows, rng: separated(rows, rng, "\t", quoted=False),
    "tabs.txt": lambda rows, _: "".join(f"{label}\t{text}\n" for text, label in rows),
    "fasttext.txt": lambda rows, _: "".join(f"__label__{label} {text}\n" for text, label in rows),
    "lines.jsonl": lambda rows, _: frame(rows).to_json(orient="records", lines=True),
    "pandas.json": lambda rows, rng: frame(rows).to_json(orient=rng.choice(ORIENTS)),
    "lists.json": lambda rows, _: json.dumps(frame(rows).to_dict("list")),
    "wrapped.json": lambda rows, _: json.dumps({"v": 1, "data": frame(rows).to_dict("records")}),
    "categories.json": lambda rows, _: json.dumps(by_category(rows), indent=1),
    "table.parquet": lambda rows, _: frame(rows).to_parquet(),
    "book.xlsx": lambda rows, _: workbook(rows),
}
UNQUOTED = ("unquoted.tsv", "tabs.txt", "fasttext.txt")


def packed(path, kind):
    target = path.with_name(path.name + kind)
    if kind == ".gz":
        target.write_bytes(gzip.compress(path.read_bytes()))
    elif kind == ".zip":
        with zipfile.ZipFile(target, "w") as archive:
            archive.write(path, f"download/{path.name}")
            archive.writestr(f"__MACOSX/._{path.name}", b"\xff")
    elif kind == ".tgz":
        with tarfile.open(target, "w:gz") as archive:
            archive.add(path, path.name)
    return target


@pytest.mark.parametrize("name", FORMS)
def test_a_table_reads_back_the_same_or_is_refused_by_name(name, tmp_path):
    same, trials = 0, 12 if name == "book.xlsx" else 60
    for seed in range(trials):
        rng = random.Random(f"{name} {seed}")
        rows = random_rows(rng, ONE_LINE if name in UNQUOTED else MARKS)
        written = FORMS[name](rows, rng)
        content, reading = written if isinstance(written, tuple) else (written, Reading())
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        path = packed(tmp_path / name, rng.choice(["", "", ".gz", ".zip", ".tgz"]))
        try:
            source, said = read_source(path, reading), ""
        except CatGANError as error:
            source, said = None, str(error)
        if source and name == "unquoted.tsv":  # Quotes around a whole cell are taken as quoting.
            rows = [
                (next(csv.reader([t]))[0].strip() if is_quoted(t) else t, label)
                for t, label in rows
            ]
        if source and Counter(source.splits["train"]) == Counter(rows):
            assert source.account.files[0].rows == len(rows), seed
            same += 1
        else:
            said = said or " ".join(map(str, source.account.notes))
            assert name in said, seed
            assert " --" in said, seed
    assert same >= 0.8 * trials


def is_quoted(text):
    return text[0] == text[-1] == '"' and '"' not in text[1:-1].replace('""', "")


@pytest.mark.parametrize("mark", ",;\t")
def test_stray_quotes_never_lose_a_row_in_silence(mark, tmp_path):
    for seed in range(80):
        rng = random.Random(seed)
        rows = [[str(n), f"Dish {n} was fine", rng.choice(["pos", "neg"])] for n in range(20)]
        for row in rng.sample(rows, rng.randint(1, 3)):
            row[1] = rng.choice(['"{}', '{}"', '"{}" they said']).format(row[1])
        order = rng.choice([(1, 2), (2, 1), (0, 1, 2), (0, 2, 1), (2, 1, 0)])
        lines = (mark.join(row[i] for i in order) for row in [["id", "text", "label"], *rows])
        (tmp_path / "a.csv").write_text("\n".join(lines) + rng.choice(["", "\n"]))
        try:
            used = load(tmp_path / "a.csv", Reading()).account.used
        except CatGANError as error:
            used = str(error)
        assert used == 20 or ("ow " in str(used) and "--quoting none" in used), seed
        assert load(tmp_path / "a.csv", Reading(quoting="none")).account.used == 20


def test_rows_read_are_the_rows_used_and_the_rows_dropped(tmp_path):
    kinds = {
        "A fine day,pos": None,
        "A poor day,neg": None,
        ",pos": "rows with no text",
        "Who knows,": "rows with no label",
        "text,label": "rows that repeat the header",
        "One, two,pos": "rows with too many cells",
        "word " * 61 + ",neg": "rows with no sentence of at most 60 tokens",
    }
    for seed in range(20):
        rng = random.Random(seed)
        lines = rng.choices([*kinds, "", ","], [9, 9, 1, 1, 1, 1, 1, 1, 1], k=120)
        (tmp_path / "a.csv").write_text("\n".join(["text,label", *lines]))
        reasons = Counter(kinds[line] for line in lines if line in kinds)
        whole = load(tmp_path / "a.csv", Reading(skip_bad_rows=True)).account
        assert (whole.read, whole.used) == (reasons.total(), reasons.pop(None))
        assert whole.dropped == reasons
        part = load(tmp_path / "a.csv", Reading(skip_bad_rows=True, max_rows=50)).account
        assert part.read == whole.read == part.used + sum(part.dropped.values())
        assert part.used <= 50
