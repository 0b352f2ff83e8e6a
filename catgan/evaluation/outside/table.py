"""Reading a file of samples or rewrites, and matching it to a corpus."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from statistics import mean

import pandas as pd

from catgan.data.corpus import Corpus, Sentence, Split, TransferTest, sentences
from catgan.data.names import name_key
from catgan.data.reading import ENCODING, Reading
from catgan.data.segmenting import choose_tokenizer
from catgan.data.tables import header_matches, read_lines, read_table
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError
from catgan.evaluation.outside.outputs import Outputs, Rewrites
from catgan.metrics.detection import plain_words
from catgan.metrics.transfer import words_kept

MIN_ROWS, MAX_TEMPERATURES, MAX_CHARACTERS = 10, 30, 2000
_COLUMNS = {
    "text": ("text", "sentence", "output", "rewrite"),
    "category": ("category", "label"),
    "source": ("source",),
    "temperature": ("temperature",),
}
_WINDOW = 10

logger = logging.getLogger(__name__)


class OutputTable:
    """A table with a header, or plain lines. Those may open with a category and a tab."""

    def __init__(self, path: Path, encoding: str = ENCODING) -> None:
        Reading(encoding=encoding).check_encoding()
        self.name, expected = path.name, list(chain.from_iterable(_COLUMNS.values()))
        plain = path.suffix.lower() == ".txt" and path.is_file()
        if plain and not header_matches(path, expected, encoding):
            rows = _labelled(read_lines(path, encoding))
        else:
            table = read_table(path, expected, encoding).at_most(None)
            found = {
                key: column for key, names in _COLUMNS.items() if (column := table.find(names))
            }
            if "text" not in found:
                raise table.refusal("needs a column called text.")
            rows = pd.DataFrame(
                {key: table.cells(column) for key, column in found.items()}, dtype=str
            )
            rows.index += table.first_row
            rows = rows[(rows != list(found.values())).any(axis=1)]  # A header that comes again.
        self.rows = rows[(rows != "").any(axis=1)]
        if len(self.rows) < MIN_ROWS:
            raise CatGANError(
                f"{self.name} has {len(self.rows)} rows, and scoring needs {MIN_ROWS}."
            )
        if (self.rows["text"] == "").all():
            raise CatGANError(f"Every text in {self.name} is empty.")
        too_long = self.rows.map(len).max(axis=1) > MAX_CHARACTERS
        self._refuse(too_long, f"has over {MAX_CHARACTERS:,} characters in a cell")

    @property
    def rewrites(self) -> bool:
        return "source" in self.rows

    def _refuse(self, wrong: "pd.Series[bool]", problem: str, column: str = "text") -> None:
        """`{}` in `problem` stands for the first wrong row's cell."""
        if wrong.any():
            row, others = wrong.index[wrong][0], int(wrong.sum()) - 1
            said = problem.replace("{}", repr(self.rows[column][row][:60]), 1)
            raise CatGANError(
                f"Row {row} of {self.name} {said}." + f" So do {others:,} more." * bool(others)
            )

    def _categories(self, known: Sequence[str]) -> "pd.Series[str]":
        spellings = {name_key(name): name for name in known}
        found = self.rows["category"].map(lambda name: spellings.get(name_key(name)))
        problem = f"has the category {{}}, which is none of: {', '.join(known)}"
        self._refuse(found.isna(), problem, "category")
        return found

    def _tokens(self, tokenizer: Tokenizer, known: Iterable[str]) -> "pd.Series[str]":
        return self.rows["text"].map(_splitter(list(self.rows["text"]), tokenizer, set(known)))

    def samples_of(self, corpus: Corpus) -> Outputs:
        if self.rewrites:
            raise CatGANError(f"{self.name} has a column of sources, so it holds rewrites.")
        names, rows = corpus.categories, self.rows
        if "category" not in rows and len(names) > 1:
            raise CatGANError(
                f"{self.name} does not say which category each sentence is for. Add a column "
                f"called category, or open each line with one and a tab: {', '.join(names)}."
            )
        categories = self._categories(names) if len(names) > 1 else [names[0]] * len(rows)
        temperatures: Iterable[float | None] = [None] * len(rows)
        if "temperature" in rows and (rows["temperature"] != "").any():
            temperatures = pd.to_numeric(rows["temperature"].str.replace(",", "."), errors="coerce")
            problem = "has the temperature {}, which is not a number from 0 to 100"
            self._refuse(~temperatures.between(0, 100), problem, "temperature")
        found: dict[float | None, Split] = defaultdict(lambda: {name: [] for name in names})
        tokens = self._tokens(corpus.tokenizer, corpus.counts)
        for temperature, category, row in zip(temperatures, categories, tokens, strict=True):
            found[temperature][category].append(list(row))
        if len(found) > MAX_TEMPERATURES:
            raise CatGANError(f"{self.name} has over {MAX_TEMPERATURES} temperatures, the limit.")
        sizes = {(t, name): len(own) for t, split in found.items() for name, own in split.items()}
        temperature, name = fewest = min(sizes, key=sizes.__getitem__)
        if sizes[fewest] < MIN_ROWS:
            at = "" if temperature is None else f" at the temperature {temperature:g}"
            raise CatGANError(
                f"{self.name} has {sizes[fewest]} rows of the category {name!r}{at}, and scoring "
                f"needs {MIN_ROWS} of each."
            )
        if unused := len(rows) - sizes[fewest] * len(sizes):
            logger.warning(
                "%d rows are left out, to make the categories equal in size.",
                unused,
            )
        order = sorted(found, key=lambda temperature: temperature or 0)
        outputs = Outputs(temperatures=order, sentences=[found[t] for t in order])
        return outputs.at_most(sizes[fewest] * len(names))

    def rewrites_of(self, test: TransferTest) -> Rewrites:
        """Rows are matched to the test's sentences by their sources, in any order and spelling."""
        if not self.rewrites:
            raise CatGANError(f"{self.name} needs a column called source, with what was rewritten.")
        if "category" in self.rows:
            self._categories(list(test.sources))
        places = defaultdict(list)
        for style, rows in test.sources.items():
            for index, row in enumerate(rows):
                places[_key(" ".join(row))].append((style, index))
        keys, where = self.rows["source"].map(_key), f"the {test.split} sentences of {test.name}"
        self._refuse(
            ~keys.isin(places), f"has the source {{}}, which is not among {where}", "source"
        )
        again = keys.groupby(keys).cumcount() >= keys.map(lambda key: len(places[key]))
        self._refuse(again, "rewrites {} a second time", "source")
        self._check_alignment()
        counts = Counter(chain.from_iterable(sentences(test.sources)))
        found: dict[str, dict[int, Sentence]] = {style: {} for style in test.sources}
        for key, tokens in zip(keys, self._tokens(Tokenizer.infer(counts), counts), strict=True):
            style, index = places[key].pop(0)
            found[style][index] = list(tokens)
        return Rewrites(by_style=found)

    def _check_alignment(self) -> None:
        """A lost line leaves every later rewrite beside its neighbour's source."""
        sources, texts = (
            [plain_words(t).split() for t in self.rows[c]] for c in ("source", "text")
        )

        def kept(start: int, shift: int) -> float:
            return mean(
                words_kept(sources[i + shift], texts[i]) for i in range(start, start + _WINDOW)
            )

        for start in range(1, len(texts) - _WINDOW, _WINDOW // 2):
            for shift, side in ((-1, "above"), (1, "below")):
                if kept(start, shift) > kept(start, 0) + 0.25:
                    raise CatGANError(
                        f"From about row {self.rows.index[start]} of {self.name}, each text "
                        f"matches the source in the row {side} it. One column lacks a line."
                    )


def _key(text: str) -> str:
    return "".join(filter(str.isalnum, plain_words(text)))


def _labelled(lines: list[str]) -> pd.DataFrame:
    rows = pd.DataFrame({"text": lines}, index=range(1, len(lines) + 1), dtype=str)
    if not any("\t" in line for line in lines):
        return rows
    parts = rows["text"].str.partition("\t")
    return pd.DataFrame({"category": parts[0].str.strip(), "text": parts[2].str.strip()})


def _splitter(texts: list[str], tokenizer: Tokenizer, known: set[str]) -> Callable[[str], Sentence]:
    """Text that came tokenised keeps the tokens that the corpus has too."""
    if tokenizer.characters or choose_tokenizer(texts, Reading(), tokenizer):
        return tokenizer.tokenize
    return lambda text: [
        token
        for word in text.split()
        for token in ([word] if word in known else tokenizer.tokenize(word))
    ]
