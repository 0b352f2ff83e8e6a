from random import Random

import pytest

from catgan.data.text.negation import NEGATIVES, Negation
from catgan.data.text.user_text import clauses

WORDS = {"like", "liked", "likes", "go", "went", "goes", "try", "tried", "tries"}
NEGATION = Negation(WORDS, lambda first, second: int(first == "to" and second in ("like", "go")))


@pytest.mark.parametrize(
    ("negated", "plain"),
    [
        ("it was not good", "it was good"),
        ("we did n't go", "we went"),
        ("she does not try at all", "she tries"),
        ("i did n't dine", "i did dine"),
        ("i wo n't be back anymore", "i will be back again"),
        ("no one had any", "everyone had some"),
        ("there was no wait", "there was wait"),
        ("nothing works", "everything works"),
    ],
)
def test_a_negation_is_taken_out_grammatically(negated, plain):
    assert " ".join(NEGATION.removed(negated.split(), Random(0))) == plain


@pytest.mark.parametrize("plain", ["it was good", "we went", "she likes it", "i can go"])
def test_adding_a_negation_and_taking_it_out_changes_nothing(plain):
    for seed in range(8):
        negated = NEGATION.added(plain.split(), Random(seed))
        assert len(NEGATIVES.intersection(negated)) == 1
        assert " ".join(NEGATION.removed(negated, Random(seed))) == plain


@pytest.mark.parametrize(
    ("plain", "negated"),
    [
        ("the dog went home", "the dog did not go home"),
        ("it likes us", "it does not like us"),
        ("like this place", "do not like this place"),
        ("the big room was cold", "the big room was not cold"),
        ("the go kart rocks", None),
        ("sadly we went home", None),
    ],
)
def test_a_sure_negation_needs_a_plain_verb(plain, negated):
    known = {("to", "like"), ("to", "go"), ("they", "went"), ("it", "likes"), ("they", "go")}
    found = Negation(WORDS, lambda *pair: 2 * (pair in known)).surely_added(
        plain.split(), Random(0)
    )
    assert (found and " ".join(found).replace("n't", "not")) == negated


def test_a_possessive_is_no_place_for_a_negation():
    assert NEGATION.added(["joe", "'s", "pizza"], Random(0)) is None


def test_clauses_lie_between_stops_pauses_and_conjunctions():
    tokens = ["(", "so", "good", ")", ",", "and", "cheap", ".", "but", "slow", "!"]
    assert [tokens[span] for span in clauses(tokens)] == [["so", "good"], ["cheap"], ["slow"]]
