from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catgan.data.text.detokenize import pieces, render
from catgan.data.text.tokens import Tokenizer

SPLIT = Tokenizer(number_mark=True, paired_quotes=True)
SPACED = Tokenizer(lowercase=False, contractions="spaced")
JOINED = Tokenizer(contractions="joined", attached_punctuation=True)


@pytest.mark.parametrize(
    ("tokenizer", "text", "tokens"),
    [
        (SPLIT, "I didn’t pay $12.50!", "i did n't pay $ _num_ !"),
        (SPLIT, "Can't say it's \"so-so\"...", "ca n't say it 's `` so-so '' ..."),
        (SPLIT, "we did n't wait _num_ hours , dr. o'neil", None),
        (SPLIT, "Cafe\u0301 at 3pm, [number] stars", "café at 3pm , _num_ stars"),
        (SPACED, "It’s well-known, Tom.", "It ' s well - known , Tom ."),
        (JOINED, "What’s next, please?", "what's next, please?"),
    ],
)
def test_typed_text_is_split_in_the_corpus_way(tokenizer, text, tokens):
    assert tokenizer.tokenize(text) == (tokens or text).split()


@pytest.mark.parametrize(
    ("tokenizer", "text"),
    [
        (SPLIT, "i did n't pay _num_ for `` this '' ."),
        (SPACED, "It ' s fine , Tom ."),
        (JOINED, "what's next, please"),
    ],
)
def test_conventions_are_read_off_a_corpus(tokenizer, text):
    assert Tokenizer.infer(Counter(text.split())) == tokenizer


@given(st.text(max_size=40), st.sampled_from([SPLIT, SPACED, JOINED]))
def test_spans_cover_every_visible_character_in_order(text, tokenizer):
    covered = "".join(text[span.start : span.end] for span in tokenizer.spans(text))
    assert covered == "".join(text.split())


@pytest.mark.parametrize(
    ("tokenizer", "tokens", "text"),
    [
        (SPLIT, "i did n't go , and i 'm glad .", "I didn't go, and I'm glad."),
        (SPLIT, "it 's $ _num_ ( cheap ) ! wow", "It's $[number] (cheap)! Wow"),
        (
            SPLIT,
            "_num_ % off the `` best '' pho in las vegas",
            '[number]% off the "best" pho in Las Vegas',
        ),
        (SPLIT, "we wo n't , they ca go , food n't good", "We won't, they can go, food not good"),
        (SPLIT, "dr. lee is gon na win : )", "Dr. lee is gonna win :)"),
        (SPLIT, "the kids ' menu ... fine", "The kids' menu... fine"),
        (SPACED, '" It \' s well - known , " he said .', '"It\'s well-known," he said.'),
        (SPACED, "The U . S . sold 10 , 000 , up 2 . 5 %", "The U.S. sold 10,000, up 2.5%"),
        (JOINED, "can i'm go monday, please", "Can I'm go Monday, please"),
    ],
)
def test_tokens_read_as_a_person_would_write_them(tokenizer, tokens, text):
    assert render(tokens.split(), tokenizer) == text


@given(
    st.lists(
        st.sampled_from(
            [
                "a",
                "i",
                ".",
                ",",
                "!",
                "'",
                '"',
                "``",
                "''",
                "(",
                ")",
                "n't",
                "'s",
                "_num_",
                "-",
                "5",
                "$",
                ":",
            ]
        )
    )
)
def test_rendering_keeps_one_piece_a_token_and_leaks_no_mark(tokens):
    for tokenizer in (SPLIT, SPACED):
        text = render(tokens, tokenizer)
        assert len(pieces(tokens, tokenizer)) == len(tokens)
        assert not any(mark in text for mark in ("_num_", " .", " n't", "``", "  "))
