"""The way from typed text to a rewriter and back, and the verdict, with a scripted network."""

import re
from types import SimpleNamespace

import pytest
import torch

from catgan.data.text.tokens import Tokenizer
from catgan.data.text.user_text import ENGLISH
from catgan.data.vocabulary import Vocabulary
from catgan.evaluation.transfer.outcome import Assessor
from catgan.models.rewrite_model import MAX_LENGTH, StudentModel, T5Model

WEIGHTS = {
    "awful": -6,
    "rude": -6,
    "mice": -6,
    "slow": -1,
    "fine": 2,
    "decent": 2,
    "great": 7,
    "kind": 7,
}


class Scripted:
    """It flips two words. Its base knows only words of up to seven letters."""

    def __init__(self):
        self.tokenizer = SimpleNamespace(encode=lambda text, **_: text[::8])

    def style_logits(self, texts):
        return [sum(WEIGHTS.get(w, 0) for w in re.findall(r"\w+", t.lower())) for t in texts]

    def rewrite(self, texts, targets):
        opposites = {"awful": "great", "rude": "kind", "Awful": "Great", "Rude": "Kind"}
        opposites["decent"] = "slow"
        return [re.sub(r"\w+", lambda word: opposites.get(word[0], word[0]), t) for t in texts]

    def rewrite_differently(self, text, target):
        return text.replace("were", "were no").replace("fine", "not fine")

    def nats(self, sources, rewrites, targets):
        return torch.tensor([99.0 if "dentist" in rewrites[0] else 1.0])


def scripted(kind=StudentModel):
    model = kind.__new__(kind)
    model.network, model.categories = Scripted(), ["negative", "positive"]
    model.tokenizer, model.max_length, model.vocabulary = ENGLISH, MAX_LENGTH, Vocabulary([])
    model.manifest = SimpleNamespace(tokenizer=Tokenizer(number_mark=True))
    return model


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("The soup was awful and they were rude.", "The soup was great and they were kind."),
        ("There were mice.", "There were no mice."),
        ("Zoë’s $12.50 crème brûlée is awful 😖", "Zoë’s $12.50 crème brûlée is great 😖"),
        ("Awful 🤢 soup at McD’s 東京!!", "Great 🤢 soup at McD’s 東京!!"),
        ("RUDE STAFF", "KIND STAFF"),
        ("We were in at 9.  It was awful.", "We were in at 9.  It was great."),
        ("Awful, see rude.team@awful.org", "Great, see rude.team@awful.org"),
        ("It was great.", "It was great."),
        ("It was fine.", "It was fine."),
        ("It was decent.", "It was decent."),
    ],
)
def test_the_style_is_flipped_and_the_rest_stays_as_typed(typed, expected):
    assert scripted().transfer(typed, "positive")[0]["text"] == expected


def test_a_corpus_sentence_is_rewritten_as_ordinary_text():
    (record,) = scripted().transfer("it did n't cost $ _num_ , awful .", "positive")
    assert record["text"] == "It didn't cost $[number], great."
    assert record["tokens"] == ["it", "did", "n't", "cost", "$", "_num_", ",", "great", "."]


@pytest.mark.parametrize(
    ("text", "note"),
    [("It is vile.", "no word to change"), ("难吃", "It reads English"), ("Great!", "already")],
)
def test_what_it_cannot_do_is_said_truly(text, note):
    assert note in scripted().transfer(text, "positive")[0]["notes"][0]


@pytest.mark.parametrize(
    ("source", "rewrite", "expected"),
    [
        ("It was awful.", "It was great.", ("flipped", "")),
        ("It was awful.", "it was awful .", ("unchanged", "")),
        ("It was great.", "It was kind.", ("nothing to flip", "")),
        ("这家餐厅很难吃", "Great!", ("unreadable", "")),
        ("It was awful.", "It was rude.", ("not flipped", "")),
        ("It was awful.", "It was soup.", ("unclear", "")),
        ("Awful and rude.", "Great and rude.", ("clause left", "rude")),
        ("It was awful and slow.", "It was great and slow.", ("clause left", "slow")),
        ("The soup was awful.", "Great view!", ("strayed", "")),
        ("The soup was awful.", "The dentist was great.", ("strayed", "")),
    ],
)
def test_a_tick_needs_a_whole_flip_on_the_same_subject(source, rewrite, expected):
    outcome = Assessor(scripted(), source, 1).outcome(scripted(), rewrite)
    assert (outcome.kind, outcome.clause) == expected


def test_a_stored_t5_makes_no_second_attempt():
    assert (
        scripted(T5Model).transfer("There were mice.", "positive")[0]["text"] == "There were mice."
    )


def test_a_classifier_that_cannot_check_the_sense_gives_no_tick():
    model = scripted(T5Model)
    outcome = Assessor(model, "It was awful.", 1).outcome(model, "It was great.")
    assert outcome.kind == "sense unchecked"
