"""The advice in the refusals of `score`, `compare` and `augment` works when it is followed."""

import json
import shlex
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from catgan.evaluation import equal_diversity
from tests import toy

TOY = toy.corpus()


def rows_of(split, count=None):
    return [(" ".join(row), name) for name, rows in split.items() for row in rows[:count]]


def table(header, rows, separator=","):
    return "".join(f"{separator.join(row)}\n" for row in [header.split(), *rows] if row)


def lines(rows):
    return table("", [row[:1] for row in rows])


SAMPLES, OFFERED = rows_of(TOY.valid), rows_of(TOY.train, 15)
FLIPS = [(text, text.replace(" .", " indeed .")) for text, _ in rows_of(TOY.test)]
BROKE = [(f"The kettle number {word} broke.",) for word in "abcdefgh"]
RAIN = [(f"Rain fell on day {day}.",) for day in range(8)]
CAFES = [(f"{text} café", label) for text, label in SAMPLES]
FILES = {
    "mine.csv": table("text label", SAMPLES),
    "reversed.csv": table("text label", SAMPLES[::-1]),
    "few.csv": table("text label", rows_of(TOY.valid, 4)),
    "said.csv": table("said mood", SAMPLES),
    "happy.csv": table("text label", SAMPLES).replace("positive", "happy"),
    "windows.csv": table("text label", CAFES).encode("cp1252"),
    "unicode.csv": table("text label", CAFES),
    "warm.csv": table("text temperature", [(text, "1") for text, _ in SAMPLES]),
    "curve.csv": table("text category temperature", [(*row, "1") for row in SAMPLES]),
    "short.txt": lines(SAMPLES[1:]),
    "tabs.txt": table("", [row[::-1] for row in SAMPLES], "\t"),
    "flips.csv": table("source text", FLIPS),
    "flips.txt": lines([row[1:] for row in FLIPS]),
    "part.txt": table("source text", FLIPS[1:], "\t"),
    "nothing/notes.md": "No rewrites yet.",
    "numbered/0.txt": lines(BROKE),
    "pairs/test/broke.txt": lines(BROKE),
    "pairs/test/rain.txt": lines(RAIN),
    "by-style/broke.txt": lines(BROKE),
    "by-style/rain.txt": lines(RAIN),
    "swapped.txt": lines(RAIN + BROKE),
    "ordered.txt": lines(BROKE + RAIN),
    "notes.csv": "My notes",
    "offered.csv": table("text label", OFFERED),
    "ragged.csv": table("text label", [*OFFERED, ("well", "it was fine", "positive")]),
    "joined.csv": table("text label", [*OFFERED, ("so so", "positive;negative")]),
    "many/negative.txt": lines(rows_of(TOY.train)[:60]),
    "many/positive.txt": lines(rows_of(TOY.train)[-60:]),
    "held-out.csv": table("text label", rows_of(TOY.test)),
}
SCORE, SAVED = "score mine.csv toy", "score mine.csv toy --save --name A"
COMPARE, CONTROL = "compare toy mine.csv --draws 2", "--control MLE --draws 2"
AUGMENT = "augment mine.csv --test held-out.csv --candidates"
SAID = "augment said.csv --text-column said --label-column mood --candidates"
WRITE = "augment mine.csv --test held-out.csv --model MLE"

# The command, the advice that it gets, and the command that follows it. `+` repeats the first,
# and what stands before `;` prepares for it.
CASES = [
    (f"{SCORE} --format csv --json", "not both", f"{SCORE} --format csv"),
    (f"{SCORE} --format word", "markdown, csv, latex", "+ --format LaTeX"),
    (f"{SCORE} --split train", "test, valid", "+ --split valid"),
    (f"{SCORE} -n 1", "from 4 to", "+ -n 4"),
    (f"{SCORE} --per-sentence each.xlsx", "ends in .csv", "+ --per-sentence each.csv"),
    (f"{SCORE} --per-sentence mine.csv", "another --per-sentence", "+ --per-sentence each.csv"),
    (f"{SCORE} --per-sentence notes.csv", "Choose another name", "+ --per-sentence each.csv"),
    (f"{SCORE} --per-sentence notes.csv", "with --force", "+ --force"),
    (f"{SCORE} --save --name ../up", "Give --name", "+ --name 'Mine (v2), 5%'"),
    (f"{SAVED}; score reversed.csv toy --save --name A", "another --name", "+ --name B"),
    (f"{SAVED}; score reversed.csv toy --save --name A", "with --force", "+ --force"),
    ("score said.csv toy", "a column called text", SCORE),
    ("score happy.csv toy", "none of: negative, positive", SCORE),
    ("score few.csv toy", "needs 10", SCORE),
    ("score warm.csv toy", "a column called category", "score curve.csv toy"),
    ("score warm.csv toy", "in a .txt file with no header", "score tabs.txt toy"),
    ("score short.txt toy", "one rewrite a line", "score flips.txt toy"),
    ("score short.txt toy", "a column called source", "score part.txt toy"),
    ("score short.txt toy", "before a tab", "score tabs.txt toy"),
    ("score nothing pairs", "a STYLE.txt for each style", "score by-style pairs"),
    ("score numbered pairs", "broke.txt, rain.txt", "score by-style pairs"),
    ("score swapped.txt pairs", "the broke ones first", "score ordered.txt pairs"),
    ("score swapped.txt pairs", "a folder with broke.txt", "score by-style pairs"),
    ("score windows.csv toy", "--encoding cp1252", "+ --encoding cp1252"),
    ("score mine.csv windows.csv --encoding cp1252", "as UTF-8", "score mine.csv unicode.csv"),
    ("score mine.csv said.csv", "--text-column", "+ --text-column said --label-column mood"),
    (f"{COMPARE} --control reversed.csv", "at least one model", f"{COMPARE} --control MLE"),
    (f"{COMPARE} {CONTROL} --draws 1", "from 2 to 100", "+ --draws 2"),
    (f"{COMPARE} {CONTROL} --format csv --json", "not both", f"{COMPARE} {CONTROL} --json"),
    (f"compare toy A {CONTROL}", "saved by catgan score", f"{SAVED}; +"),
    (f"compare toy short.txt {CONTROL}", "and a tab", f"compare toy tabs.txt {CONTROL}"),
    (f"compare toy windows.csv {CONTROL}", "--encoding cp1252", "+ --encoding cp1252"),
    (f"compare untested mine.csv {CONTROL} --no-hold-out", "--split valid", "+ --split valid"),
    (
        "score flips.csv toy --save; compare pairs flips --control by-style",
        "the DATA and the options that it was scored with",
        "compare toy flips --control flips.txt",
    ),
    (
        "score flips.csv toy --save; compare pairs flips --control by-style",
        "a file of its outputs for this text",
        "compare pairs ordered.txt --control by-style",
    ),
    (f"{WRITE} -n 1", "with --out", "+ --out new.csv"),
    (f"{WRITE} --out new.csv -n 3", "at most 2 in each", "+ -n 2"),
    (f"{AUGMENT} offered.csv --model MLE", "only one of", f"{AUGMENT} offered.csv"),
    (f"{AUGMENT} offered.csv --out new.doc", ".csv or .jsonl", "+ --out new.jsonl"),
    (f"{AUGMENT} offered.csv --out mine.csv", "another place", "+ --out new.csv"),
    (f"{AUGMENT} offered.csv --out notes.csv", "with --force", "+ --force"),
    (f"{AUGMENT} offered.csv --out a.csv --details a.csv", "different files", "+ --details b.csv"),
    (f"{AUGMENT} offered.csv --top-up 20", "The smallest has 20", "+ --top-up 21"),
    (f"{AUGMENT} offered.csv --test few.csv", "needs 20", "+ --test held-out.csv"),
    (f"{AUGMENT} said.csv", "with the columns text and label", f"{AUGMENT} offered.csv"),
    (f"{AUGMENT} windows.csv", "as CSV in UTF-8", f"{AUGMENT} unicode.csv"),
    (f"{AUGMENT} ragged.csv", "--skip-bad-rows", "+ --skip-bad-rows"),
    (f"{SAID} ragged.csv --test held-out.csv", "--skip-bad-rows", "+ --skip-bad-rows"),
    (f"{SAID} joined.csv --test held-out.csv", "--several-labels drop", "+ --several-labels drop"),
    ("augment said.csv --text-column 1 --candidates offered.csv", "--no-labels", "+ --no-labels"),
    ("augment few.csv --candidates offered.csv", "at least 5", f"{AUGMENT} offered.csv"),
    (
        "augment many --test held-out.csv --candidates mine.csv",
        "--max-rows, which limits each file",
        "+ --max-rows 50",
    ),
]


def meanings(texts):
    """Sentence embeddings that tell the toy's two categories apart."""
    is_good = [any(word in text for word in toy.WORDS["positive"]) for text in texts]
    return torch.tensor(np.eye(2, dtype=np.float32)[np.array(is_good, int)])


@pytest.fixture
def command(run, trained, tmp_path, monkeypatch, home):
    """Runs commands among `FILES`, and returns what the last printed. Only that one may fail."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("catgan.paths.CHECKPOINTS", tmp_path / "none shipped")
    monkeypatch.setattr(equal_diversity, "LEVELS", (0.8, 0.6))
    monkeypatch.setattr("catgan.augmenting.examples.MAX_ROWS", 100)
    monkeypatch.setattr("catgan.augmenting.command.MAX_NEW", 4)
    encoder = SimpleNamespace(meanings=meanings)
    monkeypatch.setattr("catgan.augmenting.command.TextEncoder", lambda *_: encoder)
    toy.write(TOY, tmp_path / "toy")
    toy.write(replace(TOY, test={}), tmp_path / "untested")
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def command(line, code=0):
        *preparations, last = (
            [trained("mle").folder if word == "MLE" else word for word in shlex.split(part)]
            for part in line.split(";")
        )
        for words in preparations:
            run(*words)
        return run(*last, code=code)

    return command


@pytest.mark.parametrize(("refused", "advice", "followed"), CASES, ids=[c[1] for c in CASES])
def test_the_advice_works(command, refused, advice, followed):
    assert advice in command(refused, code=1)
    assert command(followed.replace("+", refused.rpartition(";")[2]))


@pytest.mark.parametrize("file", ["said.csv", "windows.csv"])
def test_no_option_is_advised_for_candidates_that_would_misread_the_data(command, file):
    assert "--" not in command(f"{AUGMENT} {file}", code=1)


def test_more_samples_are_scored_as_the_warning_says(command):
    fewer, more = (json.loads(command(f"{SCORE} --json -n {count}")) for count in (20, 40))
    assert "-n takes more" in fewer["warnings"][0]
    assert (more["conditions"]["samples"], more["warnings"]) == (40, [])
