"""Arguments that several commands share."""

import functools
import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from typer import Argument, Option

from catgan.data.reading import Reading
from catgan.errors import CatGANError
from catgan.settings import parse

Model = Annotated[
    str,
    Argument(
        metavar="MODEL", help="A name such as yelp/catgan, a model's folder, or hf://user/repo."
    ),
]
Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A table (CSV, TSV, Excel, JSON, Parquet), a text file, a folder or an archive of "
        "them, corpus:NAME, hf://user/dataset, recipe:NAME, or oracle:CATEGORIES,LENGTH.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Force = Annotated[
    bool, Option("--force", help="Replace a file that is not this command's own earlier result.")
]
Device = Annotated[str, Option(help="auto, cpu or cuda.")]
Threads = Annotated[int | None, Option(min=1, max=1024, help="CPU threads. Default: all cores.")]
MinP = Annotated[float, Option(help="Drop words under this share of the likeliest one's chance.")]
TopP = Annotated[float, Option(help="Keep the likeliest words whose chances add up to this.")]
Drafts = Annotated[
    int | None,
    Option(
        help="The discriminator keeps the best of this many drafts, and 1 turns that off. "
        "Default: the model's own number."
    ),
]
Epsilon = Annotated[float, Option(help="Drop words with less than this chance.")]
Format = Annotated[
    str | None, Option("--format", help="Print tables for a paper: markdown, csv or latex.")
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change a setting, as in likelihood.epochs=5."),
]
Encoding = Annotated[
    str, Option(help="The file's encoding, such as utf-16 or cp1252.", show_default=False)
]

_Column = Annotated[
    str | None,
    Option(help="A name, a path such as data.text, or a number from 1. Default: a usual name."),
]
_READING: dict[str, Any] = {
    "text_column": _Column,
    "label_column": _Column,
    "no_labels": Annotated[bool, Option("--no-labels", help="All rows are one category.")],
    "several_labels": Annotated[
        str,
        Option(
            help="For rows with several labels: drop them, take the first, or keep them together "
            "as one category. auto drops lists, and stops at labels such as a,b."
        ),
    ],
    "no_header": Annotated[bool, Option("--no-header", help="The first row is data.")],
    "header_row": Annotated[int | None, Option(help="The row with the columns' names, from 1.")],
    "separator": Annotated[
        str | None,
        Option(
            help="tab, comma, semicolon, bar or any one character; first-space or last-space for "
            "a label that is a line's first or last word; none for whole lines."
        ),
    ],
    "quoting": Annotated[
        str, Option(help="auto, standard if quotes may join lines, or none if they are only text.")
    ],
    "skip_bad_rows": Annotated[
        bool, Option("--skip-bad-rows", help="Drop rows that have too many cells.")
    ],
    "sheet": Annotated[str | None, Option(help="The sheet of a workbook. Default: the first.")],
    "file_names": Annotated[
        str, Option(help="Whether names such as train.txt are splits or categories, or auto.")
    ],
    "encoding": Encoding,
    "tokens": Annotated[
        str, Option(help="auto, words, characters, or spaces for text that is already tokenised.")
    ],
    "keep_case": Annotated[bool, Option("--keep-case", help="Do not lower-case raw text.")],
    "keep_addresses": Annotated[
        bool,
        Option("--keep-addresses", help="Train on e-mail addresses, links and long numbers too."),
    ],
    "max_length": Annotated[
        int | None,
        Option(help="Drop sentences of more tokens than this. Default: 60, or 200 by character."),
    ],
    "min_rows": Annotated[int, Option(help="Drop categories with fewer rows than this.")],
    "max_rows": Annotated[int | None, Option(help="Sample this many rows of each file or split.")],
    "no_hold_out": Annotated[
        bool, Option("--no-hold-out", help="Train on every row, and measure on some of them.")
    ],
    "config": Annotated[str | None, Option(help="The configuration of a Hub dataset.")],
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of `Reading` as an option, in place of the command's `reading`."""

    @functools.wraps(command)
    def with_options(**values: Any) -> None:
        reading = parse(Reading, {name: values.pop(name) for name in _READING})
        command(reading=reading, **values)

    signature, keyword = inspect.signature(command), inspect.Parameter.KEYWORD_ONLY
    kept = [parameter for name, parameter in signature.parameters.items() if name != "reading"]
    added = [
        inspect.Parameter(name, keyword, default=getattr(Reading(), name), annotation=annotation)
        for name, annotation in _READING.items()
    ]
    with_options.__dict__["__signature__"] = signature.replace(parameters=kept + added)
    with_options.__annotations__ = {p.name: p.annotation for p in kept + added}
    return with_options


def changed(changes: list[str] | None) -> dict[str, str]:
    """The values of `--set NAME=VALUE`, by name."""
    pairs = [change.partition("=") for change in changes or []]
    for name, sign, _ in pairs:
        if not sign:
            raise CatGANError(f"--set takes NAME=VALUE, not {name!r}.")
    return {name: value for name, _, value in pairs}


def checked_format(name: str | None, json: bool) -> str | None:
    """The format that `--format` names. A mistake is refused here, before any long work."""
    from catgan.evaluation.formats import check_format

    if name is not None and json:
        raise CatGANError("Give --format or --json, not both.")
    return None if name is None else check_format(name)


def print_json(value: object, indent: int | None = None) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=indent))


@contextmanager
def errors_as_json(enabled: bool) -> Iterator[None]:
    """Under `--json`, also print a refusal as a record with `error` and `error_parts`."""
    try:
        yield
    except (CatGANError, OSError) as error:
        if enabled:
            from catgan.data.inspection import failure

            print_json(failure(error))
        raise
