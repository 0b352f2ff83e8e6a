"""Text as people type it, through the shipped transfer models."""

import re
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import catgan
from catgan.data.text.english import form_before, indefinite_article
from catgan.errors import CatGANError

NAMES = ["yelp/edit", "yelp/cross-aligned", "yelp/aligned"]
load = cache(catgan.load)


def one(name, text, target="positive", source=None):
    (record,) = load(name).transfer(text, target, source)
    return record


def test_edit_hands_back_what_it_did_not_change():
    record = one("yelp/edit", "Zoë’s $12.50  CRÈME brûlée was awful 😖👨‍👩‍👧")
    assert re.fullmatch(r"Zoë’s \$12\.50  CRÈME brûlée was [a-z ]+ 😖👨‍👩‍👧", record["text"])
    assert "awful" not in record["text"]
    assert "“Zoë" in record["notes"][0]
    assert one("yelp/edit", "The soup was awful.")["notes"] == []


def test_edit_flips_each_clause_and_sentence_and_spares_a_neutral_one():
    text = "We went on Friday. The food was terrible and the staff was rude. Horrible place!"
    rewritten = one("yelp/edit", text)["text"]
    assert rewritten.startswith("We went on Friday. The food was ")
    assert not re.search("terrible|rude|Horrible", rewritten)
    assert re.search(r"\. [A-Z][a-z ]+ place!$", rewritten)


@pytest.mark.parametrize(
    ("text", "target"),
    [("She did an excellent job.", "negative"), ("It was a terrible experience.", "positive")],
)
def test_articles_suit_the_new_word(text, target):
    article, word = re.search(r" (an?) (\w+)", one("yelp/edit", text, target)["text"]).groups()
    assert word not in text
    assert article == ("an" if word[0] in "aeiou" else "a")


def test_articles_go_by_sound():
    assert list(map(indefinite_article, ["honest", "useless", "unkind", "hot"])) == [
        "an",
        "a",
        "an",
        "a",
    ]


def test_a_verb_takes_the_form_that_its_negation_needs():
    pairs = [("wo", "be"), ("will", "n't"), ("ca", "n't"), ("did", "n't")]
    assert [form_before(*pair) for pair in pairs] == ["will", "wo", "ca", "did"]


@pytest.mark.parametrize("name", NAMES)
def test_awkward_input_gets_a_helpful_answer(name):
    assert "nothing to rewrite" in one(name, "")["notes"][0]
    foreign = one(name, "Всё было ужасно 123")
    assert foreign["text"] == "Всё было ужасно 123"
    assert "cannot read this text" in foreign["notes"][0]
    assert "already reads as positive" in one(name, "Great food, friendly staff!")["notes"][0]
    long = one(name, "the food was bad and the service was slow, " * 4 + "so we left")
    assert any("in parts" in note for note in long["notes"])
    assert len(long["tokens"]) > 25
    assert any("“Zoë”" in note for note in one(name, "Zoë was rude.")["notes"])


def test_a_stated_source_overrides_detection():
    text = "Great food, friendly staff!"
    assert one("yelp/edit", text)["text"] == text
    assert one("yelp/edit", text, source="negative")["text"] != text


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=15)
@given(
    st.lists(
        st.sampled_from(
            [
                "The",
                "food",
                "did",
                "n't",
                "wasn’t",
                "_num_",
                "5",
                "$",
                "bad",
                "great",
                "Zoë",
                ".",
                ",",
                "!",
                "😀",
                '"',
                "(",
                "-",
            ]
        ),
        max_size=20,
    )
)
def test_no_mark_reaches_the_reader(name, words):
    record = one(name, " ".join(words))
    assert record["source"] == " ".join(words)
    assert not re.search(r"<unk>|_num_|\w n't", record["text"])


def test_lines_before_an_overlong_one_are_still_answered():
    records = load("yelp/edit").stream(["Bad food.", "x" * 1001], "positive")
    assert next(records)["source"] == "Bad food."
    with pytest.raises(CatGANError, match=r"Line 2 .* 1,000 characters"):
        next(records)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("The manual at {} was great.", "https://example.org/good-guide/best.html?page_num_=2"),
        ("Write to {}, they were helpful.", "friendly.team@example.org"),
        ("I loved it, thanks {}", "@great_shop #happy"),
        ("{} is wonderful!", "best-deals.com"),
        ("The menu at {} is great.", "friendly.de/good/menu"),
        ("I love {} so much.", "@friendly.team"),
        ("Ask {} for great service.", "great.o'neil@example.org"),
        ("Great food ({}).", "www.great.example/Best"),
    ],
)
def test_links_addresses_mentions_and_tags_come_through_unchanged(name, text, kept):
    rewritten = one(name, text.format(kept), "negative")["text"]
    assert re.search(rf"(^|[ (]){re.escape(kept)}($|[ ,)])", rewritten)
    assert name != "yelp/edit" or rewritten != text.format(kept)
