import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catgan.data.loading import load
from catgan.data.reading import Reading
from catgan.data.segmenting import segmenter
from catgan.data.text.detokenize import render
from catgan.data.text.tokens import Tokenizer
from catgan.settings import parse

LOWER = Tokenizer(contractions="joined", reversible=True)
CASED = replace(LOWER, lowercase=False)
TYPED = [
    "@Sky_Desk thanks for the tea &amp; cake ❤️ 👍🏽 http://t.co/Ab1?x=1&y=2",
    "help@example.com is down (see www.Example.org/a_(b)), and so is example.com.",
    "It cost 5€, US$3.50, £1,200 or 20% in the U.S. shop, e.g. at 3 p.m. on #MayDay.",
    "Never again.<br /><br />Dr. Lee's kids' menu was so-so... great😀😀 👨‍👩‍👧 🇫🇷 :D :-)",
    'She said "no, thanks" and/or 3+4=7 *twice* -- a c:\\temp thing.',
    "من می‌خواهم کتاب‌ها را بخوانم",
    "الطعام لذيذ، هل تريد المزيد؟",
    "खाना बहुत अच्छा था। फिर आएंगे।",
    "¿Dónde está el café? ¡Aquí!",
    "Он сказал «вкусно» и ушёл.",
    "Il a dit « bon » : vraiment !",
    "Er sagte „gut“ und »nein«.",
    "ሰላም ነው። საჭმელი გემრიელია.",
]


@pytest.mark.parametrize("text", TYPED, ids=range(len(TYPED)))
def test_text_comes_back_as_typed_from_a_file(tmp_path, text):
    (tmp_path / "a.txt").write_text(f"{text}\nOrdinary text.\n" * 3, "utf-8")
    corpus = load(tmp_path / "a.txt", Reading(no_hold_out=True, keep_addresses=True)).corpus
    assert text in " ".join(render(row, corpus.tokenizer) for row in corpus.train["a"])


def test_what_belongs_together_is_one_token_and_marks_are_apart():
    text = "@Al, it's 5€ (in the U.S.) at http://a.io/X. 👍🏽 می‌خواهم،"
    tokens = "@Al , it's 5€ ( in the U.S. ) at http://a.io/X . 👍🏽 می‌خواهم ،"
    assert LOWER.tokenize(text) == tokens.split()


PIECES = [*"aB5 ,.!?:;()[]«»“”'-/@#&$€%<>…।،¿😀\u200c\u0301", "  ", "http://", "&amp;", "U.S."]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_spacing_survives_but_that_before_a_lone_stop_or_comma(text):
    words = unicodedata.normalize("NFC", text).split()
    glued = "".join(word if word in ".," and len(word) == 1 else f" {word}" for word in words)
    assert render(CASED.tokenize(text), CASED) == glued.strip()


def test_a_script_without_capitals_is_not_taken_for_tokenised_text(tmp_path):
    (tmp_path / "a.txt").write_text(f"{'खाना बहुत अच्छा था। ' * 20}\n" * 3, "utf-8")
    loaded = load(tmp_path / "a.txt", Reading())
    assert (loaded.account.used, loaded.corpus.max_length) == (3, 5)


def test_thai_keeps_its_rows_and_is_cut_only_at_spaces(tmp_path):
    clause = "อาหารร้านนี้อร่อยมากทุกจาน"
    rows = [" ".join([clause] * count) for count in (1, 4, 30)]
    (tmp_path / "a.txt").write_text("\n".join(rows), "utf-8")
    loaded = load(tmp_path / "a.txt", Reading(no_hold_out=True))
    corpus = loaded.corpus
    assert not loaded.dropped
    assert " ".join(render(row, corpus.tokenizer) for row in corpus.train["a"]) == " ".join(rows)


def test_a_document_is_split_at_its_sentences_and_nowhere_else():
    parts = ["Mr. J. Lee of the U.S. paid 3.50 at a.com today.<br />", '"It was fine!"', "¿Sí?"] * 3
    assert [render(row, CASED) for row in segmenter(CASED, 60)(" ".join(parts))] == parts


def test_a_stored_model_keeps_the_rules_that_it_was_trained_with(tmp_path):
    stored = parse(Tokenizer, {"lowercase": True, "contractions": "joined"})
    (tmp_path / "a.txt").write_text("Tea &amp; cake, @Al.\n" * 3)
    corpus = load(tmp_path / "a.txt", Reading(), stored).corpus
    assert corpus.train["a"] == ["tea & amp ; cake , @ al .".split()]
