"""The held-out parts that are made for a corpus share no sentence with its training part."""

import random
from collections import Counter
from pathlib import Path

from catgan.data.corpus import digest_of, sentences
from catgan.data.loading import as_trained_on, load, load_corpus, load_transfer_test
from catgan.data.reading import Reading

REPEATED = Path(__file__).with_name("files") / "repeated-rows.csv"
EARLIER = Reading(earlier_rules=True)


def texts(split):
    return [" ".join(sentence).casefold() for sentence in sentences(split)]


def table(tmp_path, rows):
    (tmp_path / "a.csv").write_text("text,label\n" + "".join(f"{t},{c}\n" for t, c in rows))
    return tmp_path / "a.csv"


def test_repeated_rows_stay_on_one_side():
    loaded = load(REPEATED, Reading())
    train, valid, test = map(texts, (loaded.corpus.train, loaded.corpus.valid, loaded.corpus.test))
    assert [len(set(part)) for part in (train, valid, test)] == [12, 2, 2]
    assert len({*train, *valid, *test}) == 16
    assert len(train + valid + test) == loaded.account.read
    assert loaded.account.notes == []


def test_no_sentence_is_on_both_sides_whatever_its_case_label_or_row(tmp_path):
    for seed in range(30):
        rng = random.Random(seed)

        def text(rng=rng):
            short = f"Dish {int(rng.paretovariate(0.4)) % 60} was fine."
            long = " ".join(f"We had dish {rng.randrange(200)} on that day." for _ in range(5))
            return rng.choice([short, short.upper(), f"{long} {short}"])

        path = table(tmp_path, [(text(), rng.choice("abc")) for _ in range(150)])
        loaded, before = load(path, Reading(keep_case=True)), load(path, EARLIER).corpus
        corpus = loaded.corpus
        held_out = texts(corpus.valid) + texts(corpus.test)
        assert set(held_out).isdisjoint(texts(corpus.train)), seed
        assert all(corpus.valid.values()), seed
        assert loaded.account.notes == [], seed
        everything = texts(before.train) + texts(before.valid) + texts(before.test)
        assert Counter(held_out + texts(corpus.train)) == Counter(everything), seed


def test_texts_that_all_have_two_labels_stay_on_one_side(tmp_path):
    corpus = load_corpus(table(tmp_path, [(f"Dish {n}.", c) for n in range(10) for c in "ab"]))
    assert [len(set(texts(part))) for part in (corpus.train, corpus.valid, corpus.test)] == [
        8,
        1,
        1,
    ]


def test_a_text_that_is_most_of_the_rows_is_not_held_out(tmp_path):
    for place in range(10):
        rows = [(f"Dish {n}.", "a") for n in range(10) for _ in range(50 if n == place else 1)]
        corpus = load_corpus(table(tmp_path, rows))
        assert (len(corpus.valid["a"]), len(corpus.test["a"])) == (1, 1)


def test_rows_that_all_differ_are_split_as_earlier_releases_split_them(tmp_path):
    path = table(tmp_path, [(f"Dish {n} was fine.", "ab"[n % 3 == 0]) for n in range(90)])
    assert load_corpus(path) == load_corpus(path, EARLIER)


def test_a_category_of_one_repeated_text_is_pointed_out(tmp_path):
    path = table(tmp_path, [("Fine.", "a")] * 9 + [(f"Dish {n}.", "b") for n in range(9)])
    (note,) = load(path, Reading()).account.notes
    assert "too little different text in 'a' to" in str(note)


def test_an_earlier_models_own_file_is_split_as_it_was_for_training():
    before, today = load_corpus(REPEATED, EARLIER), load_corpus(REPEATED)
    assert before.digest != today.digest
    assert load_corpus(REPEATED, None, before.tokenizer, [before.digest]) == before
    assert as_trained_on(today, before.tokenizer, [before.digest]) == before
    for digest in (before.digest, digest_of(before.test)):
        assert load_transfer_test(REPEATED, digests=[digest]).sources == before.test
    assert load_corpus(REPEATED, None, before.tokenizer, ["of other text"]) == today
