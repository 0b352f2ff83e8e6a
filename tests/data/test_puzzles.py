from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catgan.data.corpus import Corpus
from catgan.data.loading import load_corpus
from catgan.data.puzzles import Puzzle
from catgan.errors import CatGANError
from catgan.methods.transfer.cipher_baselines import by_frequency, by_neighbours
from catgan.metrics.recovery import recovery, right_words
from tests import toy

TOY = toy.corpus()


def deciphered(rows, key):
    return [[key.get(word, word) for word in row] for row in rows]


def inverse(corpus):
    return {new: word for word, new in corpus.puzzle.key.items()}


@given(st.integers(5, 100), st.integers(0, 99))
def test_a_key_is_one_to_one_and_no_sentence_is_on_two_sides(rate, seed):
    made = TOY.scrambled(Puzzle(task="cipher", rate=rate, seed=seed))
    key = made.puzzle.key
    assert len(key) == len(set(key.values())) == round(len(TOY.counts) * rate / 100)
    assert not set(key.values()) & set(TOY.counts)
    parts = [made.train["plain"], deciphered(made.train["cipher"], inverse(made))]
    parts += [made.valid["plain"], made.test["plain"]]
    assert max(Counter(tuple(row) for part in parts for row in part).values()) == 1
    assert deciphered(made.test["cipher"], inverse(made)) == made.test["plain"]


def test_a_repeated_sentence_is_used_once():
    twice = {name: rows * 2 for name, rows in TOY.train.items()}
    leaking = {name: TOY.train[name] + rows for name, rows in TOY.test.items()}
    puzzle = Puzzle(task="shuffle")
    assert (
        Corpus("toy", twice, TOY.valid, leaking).scrambled(puzzle).test
        == TOY.scrambled(puzzle).test
    )
    assert len(Corpus("toy", twice, TOY.valid, TOY.test).scrambled(puzzle).train["plain"]) == 176


def test_the_inverse_key_scores_100_and_copying_0():
    made = TOY.scrambled(Puzzle(task="cipher"))
    answers, scrambled = made.test.values()
    solved = recovery(deciphered(scrambled, inverse(made)), answers)
    assert [solved[key].value for key in ("recovered", "exact")] == pytest.approx([100, 100])
    assert [found.value for found in recovery(scrambled, answers).values()] == [0, 0]


def test_shuffling_keeps_each_sentences_words():
    answers, shuffled = TOY.scrambled(Puzzle(task="shuffle")).test.values()
    assert list(map(sorted, shuffled)) == list(map(sorted, answers))
    assert sum(a == b for a, b in zip(answers, shuffled, strict=True)) < 5


def test_an_address_sets_the_puzzle(data):
    made = load_corpus(f"CIPHER:{data}, Rate = 40%,words=18,sentences=50,seed=3")
    assert (made.name, made.categories) == ("toy-cipher-40", ["plain", "cipher"])
    assert list(map(len, made.train.values())) == [50, 50]
    assert len({word for row in made.train["plain"] for word in row}) == 18
    assert made.arguments == ("cipher:data/toy,rate=40,words=18,sentences=50,seed=3",)
    assert load_corpus(f"cipher:{data},rate=40,words=18").puzzle.key != made.puzzle.key


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("cipher:", "Name the text"),
        ("cipher:{},rate=0", "from 1 to 100"),
        ("cipher:{},rate=half", "from 1 to 100"),
        ("shuffle:{},rate=20", "has no 'rate'"),
        ("shuffle:{},words=2", "Too few different train sentences"),
    ],
)
def test_a_bad_address_is_explained(data, address, message):
    with pytest.raises(CatGANError, match=message):
        load_corpus(address.format(data))


def test_unigram_matching_keeps_shared_words_and_pairs_the_rest_by_rank():
    halves = {"plain": [list("aaabbsc")], "cipher": [list("yxxxsssszz")]}
    assert by_frequency(Corpus("", halves, {}, {})) == {"x": "a", "z": "b", "y": "c"}


def test_neighbours_tell_words_apart_where_their_counts_mislead():
    plain = ["we eat soup now"] * 30 + ["they sing songs loudly"] * 20
    cipher = ["we eat X now"] * 20 + ["they sing Y loudly"] * 30
    halves = {"plain": list(map(str.split, plain)), "cipher": list(map(str.split, cipher))}
    assert by_neighbours(Corpus("", halves, {}, {})) == {"X": "soup", "Y": "songs"}
    assert by_frequency(Corpus("", halves, {}, {})) == {"Y": "soup", "X": "songs"}


def test_neighbours_break_a_cipher_that_leaves_no_word_in_common():
    rng, words = Random(0), [f"w{n}" for n in range(40)]
    zipf = [1 / rank for rank in range(1, 41)]
    follows = {word: rng.choices(words, zipf, k=6) for word in words}

    def walks(spell):
        rows = [[rng.choice(words)] for _ in range(500)]
        for row in rows * 8:
            row.append(rng.choice(follows[row[-1]]))
        return [list(map(spell, row)) for row in rows]

    corpus = Corpus("", {"plain": walks(str), "cipher": walks(str.upper)}, {}, {})
    key = {word.upper(): word for word in words}
    assert by_neighbours(corpus) == key
    assert len(by_frequency(corpus).items() & key.items()) < 30


def test_an_extra_word_is_the_only_wrong_one():
    assert right_words(list("axbc"), list("abc")) == [True, False, True, True]


def test_the_longest_common_subsequence_counts_and_a_repeat_counts_once():
    assert sum(right_words("very it was good .".split(), "it was very good .".split())) == 4
    assert sum(right_words("great great service .".split(), "great service .".split())) == 3
