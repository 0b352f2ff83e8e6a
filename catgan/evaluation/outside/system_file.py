"""Reading another system's samples or rewrites, and matching them to a corpus or a test."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from statistics import mean

import pandas as pd

from catgan.data.corpus import Corpus, Sentence, Split, TransferTest, sentences
from catgan.data.names import name_key
from catgan.data.reading import Reading
from catgan.data.segmenting import choose_tokenizer
from catgan.data.tables import header_matches, read_lines, read_table
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError
from catgan.evaluation.comparison import REWRITES, SAMPLES
from catgan.evaluation.outside.outputs import Outputs, Rewrites
from catgan.metrics.spelling import plain_words, sentence_key
from catgan.metrics.transfer import words_kept

MIN_ROWS, MAX_TEMPERATURES, MAX_CHARACTERS = 10, 30, 2000
_COLUMNS = {
    "text": ("text", "sentence", "output", "rewrite"),
    "category": ("category", "label"),
    "source": ("source",),
    "temperature": ("temperature",),
}
_WINDOW, _CLEARLY_CLOSER, _UNRELATED = 10, 0.25, 0.2
"""For the checks of alignment: a number of rows, and two shares of a source's words."""

Place = tuple[str, int]
"""A test sentence's style, and its index among the sentences of that style."""
logger = logging.getLogger(__name__)


class SystemFile:
    """A system's outputs: a table with a header, plain lines, or a folder with a file a style.

    A plain line may open with a category and a tab.
    """

    def __init__(self, path: Path, encoding: str) -> None:
        self.name, self.is_folder = path.name, path.is_dir()
        files = sorted(path.glob("[!.]*.txt")) if self.is_folder else [path]
        if not files:
            raise CatGANError(f"{self.name} is a folder, so it needs a STYLE.txt for each style.")
        self._files = {file: _read_rows(file, encoding) for file in files}
        self.rows = pd.concat(self._files.values()).fillna("")
        """The columns of `_COLUMNS` that it has, indexed by row number."""
        if (self.rows["text"] == "").all():
            raise CatGANError(f"Every text in {self.name} is empty.")
        too_long = self.rows.map(len).max(axis=1) > MAX_CHARACTERS
        self._refuse(too_long, f"has over {MAX_CHARACTERS:,} characters in a cell")

    @property
    def kinds(self) -> set[str]:
        """What it may hold, judging by its columns: `SAMPLES`, `REWRITES` or either."""
        if self.is_folder or "source" in self.rows:
            return {REWRITES}
        return {SAMPLES} if "temperature" in self.rows else {SAMPLES, REWRITES}

    @property
    def has_categories(self) -> bool:
        return "category" in self.rows

    def samples_of(self, corpus: Corpus) -> Outputs:
        """The samples as tokens of `corpus`, equally many of each category at each temperature."""
        names, rows = corpus.categories, self.rows
        if not self.has_categories and len(names) > 1:
            raise CatGANError(
                f"{self.name} does not say which category each sentence is for. Add a column "
                "called category, or in a .txt file with no header, open each line with the "
                f"category and a tab. The categories are: {', '.join(names)}."
            )
        categories = self._categories(names) if len(names) > 1 else [names[0]] * len(rows)
        texts, temperatures = list(rows["text"]), self._temperatures()
        if list(rows) == ["text"]:  # Empty lines that only end the file are no samples.
            texts = _without_trailing_blanks(texts)
        self._check_enough(len(texts))
        splits: dict[float | None, Split] = defaultdict(lambda: {name: [] for name in names})
        tokenize = _splitter(texts, corpus.tokenizer, set(corpus.counts))
        for text, temperature, category in zip(texts, temperatures, categories, strict=False):
            splits[temperature][category].append(tokenize(text))
        if len(splits) > MAX_TEMPERATURES:
            raise CatGANError(f"{self.name} has over {MAX_TEMPERATURES} temperatures, the limit.")
        sizes = {(t, name): len(split[name]) for t, split in splits.items() for name in names}
        (temperature, name), fewest = min(sizes.items(), key=lambda item: item[1])
        if fewest < MIN_ROWS:
            at = "" if temperature is None else f" at the temperature {temperature:g}"
            raise CatGANError(
                f"{self.name} has {fewest} rows of the category {name!r}{at}, and scoring "
                f"needs {MIN_ROWS} of each."
            )
        if unused := len(texts) - fewest * len(sizes):
            logger.warning("%d rows are left out, to make the categories equal in size.", unused)
        order = sorted(splits, key=lambda temperature: temperature or 0)
        outputs = Outputs(temperatures=order, sentences=[splits[t] for t in order])
        return outputs.at_most(fewest * len(names))

    def rewrites_of(self, test: TransferTest) -> Rewrites:
        """The rewrites as tokens, matched to the test by their sources, or else by their order."""
        if self.has_categories:
            self._categories(list(test.sources))
        by_source = "source" in self.rows
        places, texts = self._match_by_source(test) if by_source else self._match_by_order(test)
        self._check_enough(len(texts))
        sources = [_words(" ".join(test.sources[style][index])) for style, index in places]
        self._check_alignment(sources, texts)
        counts = Counter(chain.from_iterable(sentences(test.sources)))
        tokenize = _splitter(list(texts), Tokenizer.infer(counts), set(counts))
        by_style: dict[str, dict[int, Sentence]] = {style: {} for style in test.sources}
        for (style, index), text in zip(places, texts, strict=True):
            by_style[style][index] = tokenize(text)
        return Rewrites(by_style=by_style)

    def _match_by_source(self, test: TransferTest) -> tuple[list[Place], "pd.Series[str]"]:
        """Each row's place in the test, found by its source in any spelling; and the texts."""
        places = defaultdict(list)
        for style, rows in test.sources.items():
            for index, row in enumerate(rows):
                places[sentence_key(" ".join(row))].append((style, index))
        keys, where = (
            self.rows["source"].map(sentence_key),
            f"the {test.split} sentences of {test.name}",
        )
        unknown = ~keys.isin(places)
        self._refuse(unknown, f"has the source {{}}, which is not among {where}", "source")
        repeated = keys.groupby(keys).cumcount() >= keys.map(lambda key: len(places[key]))
        self._refuse(repeated, "rewrites {} a second time", "source")
        return [places[key].pop(0) for key in keys], self.rows["text"]

    def _match_by_order(self, test: TransferTest) -> tuple[list[Place], "pd.Series[str]"]:
        """Each row's place, and the texts. A file that is named after a style has only its own."""
        named = {name_key(style): style for style in test.sources}
        places, texts = list[Place](), []
        for file, rows in self._files.items():
            style = named.get(name_key(file.stem))
            if self.is_folder and not style:
                wanted = ", ".join(f"{name}.txt" for name in test.sources)
                raise CatGANError(
                    f"{self.name} holds {file.name}. Name each file after the style of the "
                    f"sentences that it rewrites: {wanted}."
                )
            styles = [style] if style else list(test.sources)
            covered = [(name, i) for name in styles for i in range(len(test.sources[name]))]
            texts.append(_one_for_each(rows["text"], len(covered), file.name, test, styles))
            places += covered
            if len(styles) == 2:
                _check_order_of_styles(list(texts[-1]), file.name, test)
        return places, pd.concat(texts)

    def _check_alignment(self, sources: list[list[str]], texts: "pd.Series[str]") -> None:
        """Refuse rewrites that fit their neighbours' sources better, as after a lost line."""
        rewrites = list(map(_words, texts))

        def kept(start: int, shift: int) -> float:
            window = range(start, start + _WINDOW)
            return mean(words_kept(sources[i + shift], rewrites[i]) for i in window)

        for start in range(1, len(rewrites) - _WINDOW, _WINDOW // 2):
            for shift, side in ((-1, "above"), (1, "below")):
                if kept(start, shift) > kept(start, 0) + _CLEARLY_CLOSER:
                    raise CatGANError(
                        f"From about row {texts.index[start]} of {self.name}, each text "
                        f"matches the source in the row {side} it. A line is missing or extra."
                    )

    def _check_enough(self, count: int) -> None:
        if count < MIN_ROWS:
            raise CatGANError(f"{self.name} has {count} rows, and scoring needs {MIN_ROWS}.")

    def _categories(self, known: Sequence[str]) -> "pd.Series[str]":
        spellings = {name_key(name): name for name in known}
        categories = self.rows["category"].map(lambda name: spellings.get(name_key(name)))
        problem = f"has the category {{}}, which is none of: {', '.join(known)}"
        self._refuse(categories.isna(), problem, "category")
        return categories

    def _temperatures(self) -> Iterable[float | None]:
        if "temperature" not in self.rows or (self.rows["temperature"] == "").all():
            return [None] * len(self.rows)
        values = pd.to_numeric(self.rows["temperature"].str.replace(",", "."), errors="coerce")
        problem = "has the temperature {}, which is not a number from 0 to 100"
        self._refuse(~values.between(0, 100), problem, "temperature")
        return values

    def _refuse(self, wrong: "pd.Series[bool]", problem: str, column: str = "text") -> None:
        """Raise if any row is `wrong`. `{}` in `problem` stands for the first one's cell."""
        cells = self.rows[column][wrong.to_numpy()]
        if len(cells):
            problem = problem.replace("{}", repr(cells.iloc[0][:60]), 1)
            others = f" So do {len(cells) - 1:,} more." if len(cells) > 1 else ""
            raise CatGANError(f"Row {cells.index[0]} of {self.name} {problem}.{others}")


def _read_rows(path: Path, encoding: str) -> pd.DataFrame:
    """Read one file. Empty rows are dropped, unless text is the only column: they are blanks."""
    expected = list(chain.from_iterable(_COLUMNS.values()))
    is_text = path.suffix.lower() == ".txt" and path.is_file()
    if is_text and not header_matches(path, expected, encoding):
        rows = _labelled(read_lines(path, encoding))
    else:
        table = read_table(path, expected, encoding)
        columns = {key: column for key, names in _COLUMNS.items() if (column := table.find(names))}
        if "text" not in columns:
            raise table.refusal("needs a column called text.")
        rows = table.frame(columns, keep_empty=True)
    return rows if list(rows) == ["text"] else rows[(rows != "").any(axis=1)]


def _labelled(lines: list[str]) -> pd.DataFrame:
    rows = pd.DataFrame({"text": lines}, index=range(1, len(lines) + 1), dtype=str)
    if not any("\t" in line for line in lines):
        return rows
    parts = rows["text"].str.partition("\t")
    return pd.DataFrame({"category": parts[0].str.strip(), "text": parts[2].str.strip()})


def _without_trailing_blanks(texts: list[str]) -> list[str]:
    return texts[: max((place for place, text in enumerate(texts, 1) if text), default=0)]


def _one_for_each(
    texts: "pd.Series[str]", count: int, name: str, test: TransferTest, styles: list[str]
) -> "pd.Series[str]":
    """Exactly `count` rewrites. Empty lines are blank rewrites, unless they are left over."""
    length = len(_without_trailing_blanks(list(texts)))
    if length <= count <= len(texts):
        return texts.iloc[:count]
    if (texts != "").sum() == count:
        return texts[texts != ""]
    sizes = ", then ".join(f"{len(test.sources[style]):,} {style}" for style in styles)
    raise CatGANError(
        f"{name} has {length:,} lines, and {test.name} has {count:,} {test.split} sentences to "
        f"rewrite ({sizes}). Give one rewrite a line in that order, or add a column called "
        "source. Samples need a corpus with training text, and must say which category each is "
        "for: in a column called category, or before a tab in a .txt file with no header."
    )


def _check_order_of_styles(texts: list[str], name: str, test: TransferTest) -> None:
    """Refuse rewrites that have nothing to do with their sources, and fit the reverse order."""
    first, second = test.sources

    def kept(*styles: str) -> float:
        sources = (_words(" ".join(row)) for style in styles for row in test.sources[style])
        return mean(map(words_kept, sources, map(_words, texts)))

    as_given = kept(first, second)
    if as_given < _UNRELATED and kept(second, first) > as_given + _CLEARLY_CLOSER:
        raise CatGANError(
            f"{name} begins with the rewrites of the {second} sentences. Put those of the "
            f"{first} ones first, or give a folder with {first}.txt and {second}.txt."
        )


def _words(text: str) -> list[str]:
    return plain_words(text).split()


def _splitter(texts: list[str], tokenizer: Tokenizer, known: set[str]) -> Callable[[str], Sentence]:
    """How to split `texts`. If they came tokenised, the `known` tokens stay as they are."""
    if tokenizer.characters or choose_tokenizer(texts, Reading(), tokenizer):
        return tokenizer.tokenize
    return lambda text: [
        token
        for word in text.split()
        for token in ([word] if word in known else tokenizer.tokenize(word))
    ]
