"""Arguments that several commands share."""

import json
from typing import Annotated

from typer import Argument, Option

Model = Annotated[
    str, Argument(metavar="MODEL", help="A shipped name such as yelp/catgan, or a model's folder.")
]
Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A folder of train/CATEGORY.txt files (valid/ and test/ are optional), a folder of "
        "CATEGORY.txt files, or one .txt file.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Device = Annotated[str, Option(help="auto, cpu or cuda.")]
Threads = Annotated[int | None, Option(min=1, max=1024, help="CPU threads. Default: all cores.")]


def print_json(value: object, indent: int | None = None) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=indent))
