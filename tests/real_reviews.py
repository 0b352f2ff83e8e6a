"""Stands in for the held-out Yelp text, which tests cannot fetch."""

import random

from catgan import paths

MARK = "zesty"
"""Every stand-in starts with this word, which tells a test who "wrote" a sentence."""
_WORDS = "soup bread table waiter lunch garden window coffee price menu chair corner".split()


def install(game):
    """Put 40 sentences of every length and category where a fetched corpus would be."""
    folder, rng = paths.home() / "corpus-cache" / "yelp" / "valid", random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    for category in ("negative", "positive"):
        rows = [[MARK, *rng.choices(_WORDS, k=k), "."] for k in range(2, 14) for _ in range(40)]
        (folder / f"{category}.txt").write_text("\n".join(map(" ".join, rows)))
    game.deck.may_fetch = False


def side_of_person(texts):
    (side,) = [side for side, text in enumerate(texts) if text.lower().startswith(MARK)]
    return side
