"""`catgan transfer`."""

import os
import stat
import sys
from typing import IO, Annotated

from typer import Argument, FileText, Option

from catgan.cli.options import Device, Json, Model, Threads, print_json
from catgan.errors import CatGANError


def _is_file(stream: IO[str]) -> bool:
    """Whether the stream is a file on disk. `seekable` cannot tell: on Windows a pipe is too."""
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except OSError:  # It is in memory, and has no descriptor.
        return False


def transfer(
    model: Model,
    to: Annotated[str, Option(metavar="STYLE", help="The style to write in.")],
    file: Annotated[
        FileText, Argument(encoding="utf-8-sig", help="UTF-8 text. Default: standard input.")
    ] = "-",  # type: ignore[assignment]
    source: Annotated[
        str | None, Option(metavar="STYLE", help="The text's own style. Default: detected.")
    ] = None,
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Rewrite text in another style: one output line for each input line."""
    from tqdm import tqdm

    from catgan.device import tune_process
    from catgan.models.opening import open_transfer
    from catgan.models.transfer_model import BATCH
    from catgan.storage.finding import find

    tune_process(threads)
    loaded = open_transfer(find(model), device)
    lines = (line.rstrip("\r\n") for line in file)
    # Lines from a pipe or a keyboard are answered one by one, since the next may be slow to come.
    records = loaded.stream(lines, to, source, batch=BATCH if _is_file(file) else 1)
    # The bar is for a terminal on which the results do not appear.
    bar = tqdm(records, unit=" lines", leave=False, disable=None if _is_file(sys.stdout) else True)
    try:
        for number, record in enumerate(bar, 1):
            if json:
                print_json(record)
            else:
                print(record["text"])
                for note in record["notes"] if record["source"].strip() else []:
                    tqdm.write(f"Line {number}: {note}", file=sys.stderr)
            sys.stdout.flush()
    except UnicodeDecodeError as error:
        raise CatGANError(f"The input is not UTF-8 text ({error}). Save it as UTF-8.") from None
