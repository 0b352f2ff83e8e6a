import pytest
from hypothesis import given
from hypothesis import strategies as st

from catgan.data.text.tokens import Tokenizer
from catgan.data.text.user_text import restate, splice, split_parts

TOKENIZER = Tokenizer(number_mark=True, paired_quotes=True)


def parts(line, max_length=15):
    return split_parts(line, TOKENIZER, max_length)


def test_a_line_is_cut_into_sentences_and_long_ones_into_clauses():
    line = "Dr. Lee was kind!! See menu.pdf 😀 today. 👍 "
    line += "One two three four, five six but seven eight nine"
    assert [line[part.start : part.end] for part in parts(line, 7)] == [
        "Dr. Lee was kind!!",
        "See menu.pdf 😀 today.",
        "One two three four",
        "five six but seven eight nine",
    ]


@pytest.mark.parametrize(
    ("typed", "edited", "text"),
    [
        ("Zoë’s  $12 CRÈME was awful", [0, 1, 2, 3, 4, 5, "great"], "Zoë’s  $12 CRÈME was great"),
        ("Awful food!", ["great", 1, 2], "Great food!"),
        ("AWFUL FOOD", ["great", 1], "GREAT FOOD"),
        ("Not good.", [1, 2], "Good."),
        ("Good food.", ["not", 0, 1, 2], "Not good food."),
        ("We won’t return.", [0, 1, 3, 4], "We will return."),
        ("We won’t complain.", [0, 1, 2, "return", 4], "We won’t return."),
        ("I did enjoy it", [0, 1, "n't", 2, 3], "I didn't enjoy it"),
        ("They are rude", ["i", "am", 2], "I am rude"),
        ("it was bad .", [0, 1, "good", 3], "it was good ."),
    ],
)
def test_an_edit_leaves_the_rest_as_typed(typed, edited, text):
    (part,) = parts(typed)
    tokens = [part.tokens[item] if isinstance(item, int) else item for item in edited]
    origins = [item if isinstance(item, int) else None for item in edited]
    assert splice(part, tokens, origins, TOKENIZER) == text


@given(st.text("aAbé9 .,!'’$😀-nt", max_size=60))
def test_no_edit_changes_nothing(line):
    for part in parts(line, 5):
        text = splice(part, part.tokens, range(len(part.tokens)), TOKENIZER)
        assert text == line[part.start : part.end]
        assert len(part.tokens) <= 6


def test_a_fresh_rewrite_gets_the_typed_numbers_back():
    (part,) = parts("We paid $12.50.")
    assert (
        restate(part, ["only", "$", "_num_", "for", "_num_", "."], TOKENIZER)
        == "Only $12.50 for [number]."
    )
