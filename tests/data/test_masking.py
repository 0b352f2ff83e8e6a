"""Addresses and long numbers never reach a model."""

import hashlib
import json
from types import SimpleNamespace

import pytest

from catgan.data.corpus import sentences
from catgan.data.loading import load, load_corpus
from catgan.data.public.manifest import Manifest
from catgan.data.reading import Reading
from catgan.data.text.masking import masked


@pytest.mark.parametrize(
    "private",
    [
        "ann.lee+shop@mail.example.co.uk",
        "O'Neil_9@EXAMPLE.ORG",
        "josé@correo.example",
        "ann @ example . com",
        "https://example.org/reset?token=a1b2&u=(7)x",
        "HTTP://EXAMPLE.ORG",
        "www.example.org",
        "example.org/u/ann",
        "5551234",
        "555-1234",
        "(555) 123-4567",
        "( 555 ) 123 - 4567",
        "+44 20 7946 0958",
        "+1.555.123.4567",
        "06.12.34.56.78",
        "030/1234 567",
        "4111 1111 1111 1111",
        "2012-2015-1111-1111",
        "2012 2015 1111 1111",
        "078-05-1120",
        "GB29 NWBK 6016 1331 9268 19",
        "DE89370400440532013000",
        "AB1234567X",
        "1Z999AA10123456784",
        "192.168.10.20",
        "１３８００１３８０００",
    ],
)
@pytest.mark.parametrize("frame", ["Use {}, please.", "{}", "Try it ({}).", "请联系{}谢谢。"])
def test_an_address_or_long_number_is_taken_out_whole(private, frame):
    assert masked(frame.format(private)) == frame.format("…")


@pytest.mark.parametrize(
    "text",
    [
        "It cost $1,250,000.50, or 123456 yen.",
        "On 2020-01-02 10:30, 21.12.2017 and 12/21/2017.",
        "From 2012 - 2015, and 1999/2000.",
        "In 2019. 500 people came.",
        "Ask @ann about example.com and/or #help 24/7.",
        "dinner @ joe . it was fine",
    ],
)
def test_ordinary_text_stays(text):
    assert masked(text) == text


@pytest.mark.parametrize(
    "frame",
    [
        "Write to {}, or ring {} about dish {}.",
        "write to {} , or ring {} about dish {} .",
        "请写信到{}或者打电话给{}问一问我们这家店的第{}道菜好不好吃。",
    ],
    ids=["words", "spaces", "characters"],
)
def test_no_kind_of_token_lets_them_into_the_training_text(tmp_path, frame):
    rows = (frame.format("zq@x.jj", "777 888 999", dish) for dish in "abcdefghik")
    (path := tmp_path / "a.txt").write_text("\n".join(rows), "utf-8")
    loaded = load(path, Reading())
    assert not set("zqxj@789") & set("".join(loaded.corpus.counts))
    assert loaded.account.masked == len(loaded.corpus.train["a"]) == 8
    # Held-out text is as it was typed, so that another system's rewrites can be matched to it.
    assert "zq@x.jj" in "".join(loaded.corpus.test["a"][0])
    assert "zq@x.jj" in "".join(sentences(load_corpus(path, Reading(keep_addresses=True)).train)[0])


def test_inspect_counts_the_masked_rows(run, tmp_path):
    (path := tmp_path / "a.txt").write_text("".join(f"Ring 555 010{n}, {n}x.\n" for n in range(10)))
    assert json.loads(run("inspect", path, "--json"))["masked_rows"] == 8
    assert "long numbers in 8 training rows" in run("inspect", path)


def test_a_shipped_corpus_is_left_as_it_is(tmp_path, monkeypatch):
    content = b"".join(b"add 1234567 and %d .\n" % (n % 5) for n in range(10))
    (tmp_path / "sums.txt").write_bytes(content)
    files = {"train/sums.txt": SimpleNamespace(sha256=hashlib.sha256(content).hexdigest())}
    monkeypatch.setattr(Manifest, "of", lambda name: SimpleNamespace(files=files))
    assert "1234567" in load_corpus(tmp_path).counts
    assert load_corpus(tmp_path) == load_corpus(tmp_path, Reading(earlier_rules=True))
    (tmp_path / "mine.txt").write_bytes(content.replace(b"add", b"ring"))
    assert "1234567" not in load_corpus(tmp_path).counts
