"""The search and the way back to typed text, with a scripted network in place of the base."""

import re
from types import SimpleNamespace

import pytest

from catgan.data.text.tokens import Tokenizer
from catgan.evaluation.transfer.outcome import outcomes
from catgan.models.rewrite_model import MAX_LENGTH, RewriteModel
from catgan.models.rewriters.rewrite_search import RewriteSearchSettings
from catgan.models.rewriters.verdicts import ENGLISH

STYLES = ["negative", "positive"]
WEIGHTS = {"awful": -6, "rude": -6, "mice": -6, "vile": -6, "great": 7, "kind": 7, "no": 12}


def logits(texts):
    return [sum(WEIGHTS.get(word, 0) for word in re.findall(r"\w+", t.lower())) for t in texts]


class Scripted:
    """It flips only the first word that it knows, unless it has been given its answers."""

    styles, logits = STYLES, staticmethod(logits)

    def __init__(self, answers=None):
        self.answers, self.asked = answers, []

    def can_write(self, word):
        return word.isascii()

    def ids(self, words):
        return [[*word, "</s>"] for word in words]

    def write(self, prompts, beams):
        self.asked += prompts
        return [
            self.answers or [(self._answer(*prompt.split(": ", 1)), -1.0)] for prompt in prompts
        ]

    def _answer(self, task, text):
        if task == "Add positive":
            return text.replace("a table", "a great table")
        if task == "Negate":
            return text.replace("were mice", "were no mice")
        opposites = {"awful": "great", "rude": "kind"}
        return re.sub("(?i)awful|rude", lambda found: opposites[found[0].lower()], text, count=1)


def scripted(answers=None):
    model = RewriteModel.__new__(RewriteModel)
    model.network, model.settings, model._turn = Scripted(answers), RewriteSearchSettings(), None
    model.categories, model.tokenizer, model.max_length = STYLES, ENGLISH, MAX_LENGTH
    model.vocabulary = set(WEIGHTS)
    model.manifest = SimpleNamespace(tokenizer=Tokenizer(number_mark=True))
    return model


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (
            "The soup was awful and the staff were rude.",
            "The soup was great and the staff were kind.",
        ),
        ("We got a table.", "We got a great table."),
        ("There were mice.", "There were no mice."),
        ("Zoë’s $12.50 crème brûlée was awful 😖", "Zoë’s $12.50 crème brûlée was great 😖"),
        ("Awful 🤢 soup at McD’s 東京!!", "Great 🤢 soup at McD’s 東京!!"),
        ("it was AWFUL", "it was GREAT"),
        ("RUDE STAFF", "KIND STAFF"),
        ("Very Rude Staff", "Very Kind Staff"),
        ("We came at 9.  It was awful.", "We came at 9.  It was great."),
        ("It was great.", "It was great."),
    ],
)
def test_every_clause_is_flipped_and_the_rest_stays_as_typed(typed, expected):
    assert scripted().transfer(typed, "positive")[0]["text"] == expected


def test_a_first_proposal_that_works_costs_no_second_round():
    model = scripted()
    (record,) = model.transfer("it did n't cost $ _num_ , awful .", "positive")
    assert record["tokens"] == ["it", "did", "n't", "cost", "$", "_num_", ",", "great", "."]
    assert len(model.network.asked) == 1


def test_a_proposal_that_loses_a_name_or_a_number_is_passed_over():
    answers = ["We paid Bob 5 for great soup.", "We paid Ann 9 for great soup."]
    answers.append("We paid Ann 5 for kind soup.")
    model = scripted([(text, -1.0 - place) for place, text in enumerate(answers)])
    assert model.transfer("We paid Ann 5 for awful soup.", "positive")[0]["text"] == answers[2]


def test_a_made_up_or_repeated_word_is_passed_over():
    answers = ["Great and kindish.", "Great and great.", "Great and kind."]
    model = scripted([(text, -1.0 - place) for place, text in enumerate(answers)])
    assert model.transfer("Awful and rude.", "positive")[0]["text"] == answers[2]


def test_what_it_cannot_do_is_said_truly():
    model = scripted()
    notes = [
        model.transfer(t, "positive")[0]["notes"][0] for t in ("It is vile.", "难吃", "Great!")
    ]
    assert ["no word to change" in notes[0], "English" in notes[1], "already" in notes[2]] == [
        True
    ] * 3


def knowing(*unknown):
    def unknown_words(text):
        return [word for word in re.findall(r"\w+", text) if word.lower() in unknown]

    return SimpleNamespace(style_logits=logits, unknown_words=unknown_words)


@pytest.mark.parametrize(
    ("source", "rewrite", "expected"),
    [
        ("It was awful.", "It was great.", ("flipped", "")),
        ("It was great.", "it was great .", ("unchanged", "")),
        ("It was awful.", "It was rude.", ("not flipped", "")),
        ("It was awful.", "It was soup.", ("not flipped", "")),
        ("Awful and rude.", "Great and rude.", ("clause left", "Rude")),
        ("It was vile.", "Great, and it was vile.", ("unknown word", "vile")),
        ("It was naff.", "Great, and it was naff.", ("unclear", "naff")),
        ("The naff soup was awful.", "The naff soup was great.", ("flipped", "")),
        ("I met Naff, awful.", "I met Naff, great.", ("flipped", "")),
    ],
)
def test_a_tick_needs_a_change_that_reads_as_the_target(source, rewrite, expected):
    (found,) = outcomes(knowing("naff"), source, 1, [(knowing("naff", "vile"), rewrite)])
    assert (found.kind, found.culprit) == expected
