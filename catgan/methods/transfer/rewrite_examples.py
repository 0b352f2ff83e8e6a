"""What `rewrite` starts from: real sentences of both styles, and example pairs."""

from pathlib import Path

from catgan import paths
from catgan.data.corpus import Corpus, Split
from catgan.data.loading import load_corpus
from catgan.data.names import name_key
from catgan.data.tables import read_table
from catgan.data.text.masking import masked
from catgan.data.text.user_text import is_word
from catgan.errors import CatGANError
from catgan.models.pretrained.subwords import as_written

SENTIMENTS = ("negative", "positive")
LONGEST = 30
"""The most words in a sentence that the teacher is given."""
Pair = tuple[str, str]
"""One sentence in the first style and in the second."""


def written_sentences(corpus: Corpus, split: Split) -> list[list[str]]:
    """For each category, its different sentences as a person would write them."""
    texts = []
    for name, rows in split.items():
        usable = (row for row in rows if 0 < sum(map(is_word, row)) <= LONGEST)
        texts.append(list(dict.fromkeys(as_written(row, corpus.tokenizer) for row in usable)))
        if not texts[-1]:
            raise CatGANError(f"The style {name} needs sentences of at most {LONGEST} words.")
    return texts


def further_sentences(data: str, styles: list[str]) -> list[list[str]]:
    """`written_sentences` of another corpus that has the same two styles."""
    corpus = load_corpus(data)
    by_name = {name_key(name): rows for name, rows in corpus.train.items()}
    if set(by_name) != set(map(name_key, styles)):
        raise CatGANError(
            f"{data} must have the styles {' and '.join(styles)}, and has: "
            f"{', '.join(corpus.categories)}."
        )
    return written_sentences(corpus, {name: by_name[name_key(name)] for name in styles})


def read_pairs(path: Path, styles: tuple[str, ...]) -> list[Pair]:
    """A table with a column named after each style, and one sentence in both styles in each row.

    Addresses and long numbers are taken out, as they are from all training text.
    """
    table = read_table(path, styles)
    columns = [column for style in styles if (column := table.find([style]))]
    if len(columns) < 2:
        raise CatGANError(f"{path.name} needs a column for each style: {' and '.join(styles)}.")
    first, second = ([masked(" ".join(cell.split())) for cell in table.cells(c)] for c in columns)
    pairs = [pair for pair in zip(first, second, strict=True) if any(pair)]
    if not pairs or not all(0 < len(text.split()) <= 2 * LONGEST for p in pairs for text in p):
        raise CatGANError(
            f"Each row of {path.name} needs a sentence in both styles, of at most "
            f"{2 * LONGEST} words."
        )
    return pairs


def sentiment_pairs() -> list[Pair]:
    """Our own examples, negative first. A language model wrote them, and none is from a corpus."""
    return read_pairs(paths.ASSETS / "sentiment-pairs.tsv", SENTIMENTS)
