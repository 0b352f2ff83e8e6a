"""What `evaluate`, `score` and `compare` share: their options, and printing their result."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from catgan.cli.options import print_json
from catgan.errors import CatGANError

if TYPE_CHECKING:
    from catgan.evaluation.results import Evaluation
    from catgan.evaluation.transfer.results import TransferEvaluation

Samples = Annotated[int, Option("-n", "--samples", help="Over all categories.")]
Split = Annotated[str, Option(help="The references: test, or valid for tuning.")]
Pretrained = Annotated[
    bool,
    Option(
        "--pretrained",
        help="Also measure with pretrained models (the 'measure' extra): detector AUC, MAUVE and "
        "perplexity, or for rewrites, sentiment and perplexity.",
    ),
]
Systems = Annotated[
    bool, Option("--systems", help="Rewrites: also score the other systems' outputs in DATA.")
]
BestRule = Annotated[
    bool, Option("--best-rule", help="Truncate by the rule that does best on the validation text.")
]


def prepare(form: str | None, json: bool, threads: int | None) -> None:
    """Refuse a wrong `--format` before any long work, and set the number of threads."""
    from catgan.device import tune_process
    from catgan.evaluation.formats import check_format

    if form is not None and check_format(form) and json:
        raise CatGANError("Give --format or --json, not both.")
    tune_process(threads)


def show(
    evaluation: "Evaluation | TransferEvaluation", name: str, form: str | None, json: bool
) -> None:
    """Print the evaluation of the system that is called `name`."""
    from catgan.evaluation import formats, report
    from catgan.evaluation.results import Evaluation

    if json:
        print_json({"model": name, **evaluation.as_json()}, indent=1)
    elif isinstance(evaluation, Evaluation) and not form:
        print(f"{name}\n{report.text(evaluation)}")
    else:
        print(formats.render(report.tables(evaluation, name), form))
