"""Getting candidate sentences, keeping the good ones, and testing whether they help."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

from tqdm import tqdm

from catgan.augmenting.comparing import Usefulness
from catgan.augmenting.examples import MIN_ROWS, Candidate, Examples, words_of
from catgan.augmenting.inputs import read_beside
from catgan.augmenting.pool import MIN_TESTED, CandidatePool
from catgan.augmenting.result import Augmented, Inputs
from catgan.augmenting.usefulness import measure
from catgan.augmenting.writers import BATCH, FewShotWriter, ModelWriter, Writer
from catgan.data.files.rows import listed
from catgan.data.loading import load_rows
from catgan.data.reading import Reading
from catgan.data.sources import Row
from catgan.device import choose_device, use_threads
from catgan.errors import CatGANError, Option, whole_number
from catgan.models.opening import open_generator
from catgan.models.pretrained.base import READER, SMALL
from catgan.models.pretrained.reader import TextEncoder
from catgan.models.text_generator import TextGenerator
from catgan.seeds import MAX_SEED
from catgan.settings import parse
from catgan.storage.finding import find

USUAL_EACH, MAX_EACH, MAX_NEW = 100, 2000, 20_000
_ATTEMPTS = 12
"""A category is given up after this many candidates for each sentence that is asked for."""
_MOST_TESTED = 5000
_UNRELIABLE = 70
"""Under this accuracy in % of the classifier on embeddings, the label check earns a warning."""
logger = logging.getLogger(__name__)


def augment(
    data: str | Path,
    out: str | Path | None = None,
    n: int | None = None,
    *,
    candidates: str | Path | None = None,
    test: str | Path | None = None,
    top_up: int | None = None,
    details: str | Path | None = None,
    model: TextGenerator | str | Path | None = None,
    base: str | Path | None = None,
    reader: str | Path | None = None,
    seed: int = 0,
    force: bool = False,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = True,
    **reading: Any,
) -> Augmented:
    """Filter new sentences for the categories of `data`, and say whether they are of use.

    They come from the file `candidates`, from a trained `model`, or else from `base`, which is
    shown examples. At most `n` are kept for each category: by default 100 that are written, or all
    of a file's that pass. With `top_up`, a category gets only what it lacks of that many rows.
    `reader` checks the labels, and the classifiers are compared on the file `test` if it is given.
    The kept rows go to `out`, and every candidate's figures to `details`. Without `force`, each
    must be new, or an unchanged earlier result for the same data.
    """
    use_threads(threads)
    inputs, options = Inputs(data, candidates, test), parse(Reading, reading)
    seed = whole_number("The seed", seed, 0, MAX_SEED)
    if sum(map(bool, (candidates, model, base))) > 1:
        raise CatGANError("Give only one of a file of candidates, a model and a base.")
    splits, notes = load_rows(data, options)
    for note in notes:
        logger.warning("Note: %s", note)
    examples = Examples.of(splits["train"], seed)
    wanted = _wanted(examples, n, top_up, writing=not candidates)
    test_rows, offered = splits.get("test") or splits.get("valid") or [], list[Row]()
    warnings = list[str]()
    if test:
        test_rows, notes = read_beside(test, "test", options, examples.categories)
        warnings += notes
    if candidates:
        offered, notes = read_beside(candidates, "train", options, examples.categories)
        warnings += notes
    _check_outputs(inputs, out, details, force)

    writer = None if candidates else _writer(examples, model, base, seed, device)
    usable = _usable_for_testing(test_rows, examples, writer)
    if test and len(usable) < MIN_TESTED:
        raise CatGANError(
            f"{Path(test).name} has {len(usable)} rows to test on, and needs {MIN_TESTED}. "
            "A row counts if it has one of your categories, and nothing was trained on it."
        )
    encoder = TextEncoder(str(reader or READER), choose_device(device))
    tested = Random(0).sample(usable, min(len(usable), _MOST_TESTED))
    pool = CandidatePool(examples, tested, lambda texts: encoder.meanings(texts).cpu().numpy())
    pool.novelty.forbid(text for text, _ in test_rows)
    if writer:
        _write(pool, writer, wanted, progress)
    else:
        pool.add([Candidate(text, label) for text, label in offered])
        pool.guess_sources()

    seen_by_writer = writer.has_seen(examples.texts) if writer else []
    usefulness = measure(pool, wanted, seen_by_writer, progress)
    result = Augmented(pool.details(wanted), examples.sizes, usefulness, warnings, inputs)
    warnings += _warnings_on_rows(examples, offered, len(test_rows), len(usable))
    warnings += _warnings_on_yield(result.counts, wanted) if writer else ()
    warnings += _warnings_on_testing(examples, usefulness)
    if out:
        result.save(out, force)
    if details:
        result.save(details, force, details=True)
    return result


def _wanted(examples: Examples, n: int | None, top_up: int | None, writing: bool) -> dict[str, int]:
    """The most new sentences to keep in each category."""
    if n is not None:
        n = whole_number("The number of new sentences", n, 1, MAX_EACH)
    if top_up is None:
        wanted = dict.fromkeys(examples.categories, n or (USUAL_EACH if writing else MAX_NEW))
    else:
        top_up = whole_number("The size to top up to", top_up, 1, MAX_EACH)
        lacking = {name: max(top_up - size, 0) for name, size in examples.sizes.items()}
        wanted = {name: min(count, n or count) for name, count in lacking.items()}
        if not any(wanted.values()):
            raise CatGANError(
                f"No category has fewer than {top_up:,} rows, so there is none to top up. The "
                f"smallest has {min(examples.sizes.values()):,}."
            )
    if writing and sum(wanted.values()) > MAX_NEW:
        raise CatGANError(
            f"The limit is {MAX_NEW:,} new sentences in all. Ask for at most "
            f"{MAX_NEW // len(wanted):,} in each category."
        )
    return wanted


def _check_outputs(
    inputs: Inputs, out: str | Path | None, details: str | Path | None, force: bool
) -> None:
    rows_path = out and inputs.destination(out, force).path.resolve()
    details_path = details and inputs.destination(details, force, details=True).path.resolve()
    if out and str(rows_path).casefold() == str(details_path).casefold():
        raise CatGANError("Give ", Option("out"), " and ", Option("details"), " different files.")


def _writer(
    examples: Examples,
    model: TextGenerator | str | Path | None,
    base: str | Path | None,
    seed: int,
    device: str,
) -> Writer:
    if not model:
        # A run writes thousands of sentences and drops the poor, so the smallest base will do.
        return FewShotWriter(examples, str(base or SMALL), seed, device)
    if not isinstance(model, TextGenerator):
        model = open_generator(find(model), device)
    return ModelWriter(examples, model, seed)


def _usable_for_testing(rows: list[Row], examples: Examples, writer: Writer | None) -> list[Row]:
    """The rows of known categories that are not training rows, and that the writer never saw."""
    training = set(map(words_of, examples.texts))
    rows = [row for row in rows if row[1] in examples.categories]
    rows = [row for row in rows if words_of(row[0]) not in training]
    if not writer:
        return rows
    seen = writer.has_seen([text for text, _ in rows])
    return [row for row, was_seen in zip(rows, seen, strict=True) if not was_seen]


def _write(pool: CandidatePool, writer: Writer, wanted: Mapping[str, int], progress: bool) -> None:
    """Fill the pool until enough of each category pass the checks, or the attempts run out."""
    with tqdm(
        desc="Writing", total=sum(wanted.values()), unit=" kept", disable=not progress
    ) as bar:
        for category, label in enumerate(pool.examples.categories):
            lacking = wanted[label]
            for turn in range(math.ceil(_ATTEMPTS * lacking / BATCH) + 1):
                if not lacking:
                    break
                judged = pool.label_check.select(
                    *pool.add(writer.write(category, turn)), {label: lacking}
                )
                passed = sum(not candidate.flaw for candidate in judged)
                bar.update(passed)
                lacking -= passed


def _warnings_on_rows(
    examples: Examples, offered: Sequence[Row], test_rows: int, usable: int
) -> Iterator[str]:
    for name, count in examples.too_small.items():
        yield f"“{name}” was left out: it needs {MIN_ROWS} different rows, and has {count}."
    if unknown := Counter(label for _, label in offered if label not in examples.categories):
        labels = listed([label for label, _ in unknown.most_common()])
        yield f"Some candidates have labels that are none of your categories: {labels}."
    if usable < test_rows:
        yield (
            f"{test_rows - usable:,} of the {test_rows:,} test rows were left out, as they have "
            "none of your categories or were trained on."
        )


def _warnings_on_yield(counts: Mapping[str, int], wanted: Mapping[str, int]) -> Iterator[str]:
    for name, count in counts.items():
        if count < wanted[name]:
            yield (
                f"“{name}” yielded only {count:,} of {wanted[name]:,}. Give it more rows, which "
                "are unlike each other and unlike the other categories'."
            )


def _warnings_on_testing(examples: Examples, usefulness: Usefulness | None) -> Iterator[str]:
    if len(examples.categories) == 1:
        yield "With one category, no label was checked and no classifier was tried."
    elif usefulness is None:
        yield (
            f"No classifier was tried, as that needs {MIN_TESTED} rows that the writer was "
            "not trained on."
        )
    else:
        if untested := [name for name in examples.categories if name not in usefulness.tested]:
            yield f"No test row is of {listed(untested)}, so the figures leave that out."
        if (accuracy := usefulness.accuracy["embeddings"]) < _UNRELIABLE:
            yield (
                f"The embeddings that check the labels classify only {accuracy:.0f}% of real rows "
                "rightly, so read the new sentences before you use them."
            )
