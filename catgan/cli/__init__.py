"""The command line. Results go to standard output, and progress to standard error.

Each command imports what it needs when it runs, so that `--help` does not wait for torch.
"""

import io
import logging
import sys

import typer

from catgan.cli import (
    augment,
    bench,
    data,
    experiment,
    inspect,
    measuring,
    models,
    publish,
    serve,
    study,
    train,
    transfer,
)
from catgan.errors import CatGANError

app = typer.Typer(
    help="Train, sample, measure and explore text generators that write by category.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(models.list_models)
app.command()(models.sample)
app.command()(models.fetch)
app.command()(transfer.transfer)
app.command()(data.data)
app.command()(inspect.inspect)
app.command()(train.train)
app.command()(augment.augment)
app.command()(measuring.evaluate)
app.command()(measuring.score)
app.command()(measuring.compare)
app.command()(experiment.experiment)
app.command()(models.ship)
app.command()(serve.serve)
app.add_typer(study.app, name="study")
app.command()(publish.push)
app.command()(publish.deploy)
app.command()(bench.bench)


class _Messages(logging.Handler):
    """Writes to standard error without breaking a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), file=sys.stderr)


_MESSAGES = _Messages()


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would use a local code page, and add a second "\r" to each row of a CSV table.
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    logger = logging.getLogger("catgan")
    logger.addHandler(_MESSAGES)
    logger.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="catgan")
    except (CatGANError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
