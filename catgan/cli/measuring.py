"""`catgan evaluate`, `score` and `compare`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import catgan
from catgan.cli.options import (
    Data,
    Device,
    Drafts,
    Epsilon,
    Force,
    Format,
    Json,
    MinP,
    Model,
    Threads,
    TopP,
    checked_format,
    print_json,
    reads_data,
)
from catgan.data.reading import Reading

if TYPE_CHECKING:
    from catgan.evaluation.results import Evaluation
    from catgan.evaluation.transfer.results import TransferEvaluation

Samples = Annotated[int, Option("-n", "--samples", help="Over all categories.")]
Split = Annotated[str, Option(help="The references: test, or valid for tuning.")]
Pretrained = Annotated[
    bool,
    Option(
        "--pretrained",
        help="Also measure with pretrained models. Samples: detector AUC, MAUVE and perplexity "
        "(the 'measure' extra). Rewrites: sentiment, meaning, fluency and the joint score.",
    ),
]
Classifier = Annotated[
    str | None,
    Option(
        metavar="ID",
        help="Your own judge of style or category: USER/NAME or USER/NAME@REVISION on the Hub, or "
        "a folder. Implies --pretrained.",
    ),
]
Systems = Annotated[
    bool, Option("--systems", help="Rewrites: also score our models, and the systems in DATA.")
]
BestRule = Annotated[
    bool, Option("--best-rule", help="Truncate by the rule that does best on the validation text.")
]
_TYPESET = ("markdown", "latex")


def _show(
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
        print(formats.render(report.tables(evaluation, name, form in _TYPESET), form))


@reads_data
def evaluate(
    model: Model,
    data: Data,
    reading: Reading,
    temperatures: Annotated[
        list[float] | None, Option("-t", "--temperature", help="Default: 1. May be repeated.")
    ] = None,
    sweep: Annotated[bool, Option("--sweep", help="17 temperatures from 0.3 to 1.5.")] = False,
    samples: Samples = 2000,
    seed: int = 0,
    split: Split = "test",
    save: Annotated[
        bool | None,
        Option(help="Store the result with the model. Default: yes, if it is a model of your own."),
    ] = None,
    pretrained: Pretrained = False,
    classifier: Classifier = None,
    systems: Systems = False,
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
    min_p: MinP = 0.0,
    top_p: TopP = 1.0,
    epsilon: Epsilon = 0.0,
    best_rule: BestRule = False,
    drafts: Drafts = None,
    classifier_of: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="For a control: choose among drafts with this catgan-lm's plain classifier.",
        ),
    ] = None,
    form: Format = None,
) -> None:
    """Measure a generator's quality and diversity, or a transfer model's accuracy and BLEU."""
    from catgan.device import tune_process

    form = checked_format(form, json)
    tune_process(threads)
    evaluation = catgan.evaluate(
        model,
        data,
        temperatures or (),
        sweep=sweep,
        samples=samples,
        seed=seed,
        split=split,
        save=save,
        pretrained=pretrained,
        classifier=classifier,
        systems=systems,
        min_p=min_p,
        top_p=top_p,
        epsilon=epsilon,
        best_rule=best_rule,
        drafts=drafts,
        classifier_of=classifier_of,
        device=device,
        progress=True,
        **asdict(reading),
    )
    _show(evaluation, model, form, json)


@reads_data
def score(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="A table of category and text, with source for rewrites and temperature for a "
            "curve; lines of a category, a tab and the text; one rewrite a line, in the test's "
            "order; or a folder with such a STYLE.txt for each style. --encoding is for FILE only.",
        ),
    ],
    data: Data,
    reading: Reading,
    name: Annotated[str | None, Option(help="The system's name. Default: the file's.")] = None,
    save: Annotated[bool, Option("--save", help="Keep it for the page and for compare.")] = False,
    force: Force = False,
    samples: Samples = 2000,
    seed: int = 0,
    split: Split = "test",
    pretrained: Pretrained = False,
    classifier: Classifier = None,
    systems: Systems = False,
    per_sentence: Annotated[
        Path | None, Option(metavar="FILE", help="Write every sentence with its figures, as CSV.")
    ] = None,
    form: Format = None,
    json: Json = False,
    threads: Threads = None,
) -> None:
    """Measure any system's sentences or rewrites, just as evaluate measures a model's."""
    from catgan.device import tune_process
    from catgan.evaluation.outside import scoring
    from catgan.evaluation.pretrained import Measures

    form = checked_format(form, json)
    tune_process(threads)
    system = scoring.score(
        file,
        data,
        reading,
        name=name,
        samples=samples,
        seed=seed,
        split=split,
        measures=Measures.requested(pretrained, classifier),
        systems=systems,
        per_sentence=per_sentence,
        save=save,
        force=force,
    )
    _show(system.evaluation, system.name, form, json)


@reads_data
def compare(
    data: Data,
    models: Annotated[
        list[str],
        Argument(metavar="MODEL...", help="Models, files as score takes, or names that it saved."),
    ],
    controls: Annotated[list[str], Option("--control", help="What to beat. May be repeated.")],
    reading: Reading,
    draws: Annotated[int, Option(help="Draws of samples to average.")] = 6,
    samples: Samples = 2000,
    seed: int = 0,
    split: Split = "test",
    pretrained: Pretrained = False,
    classifier: Classifier = None,
    json: Json = False,
    device: Device = "auto",
    threads: Threads = None,
    min_p: MinP = 0.0,
    top_p: TopP = 1.0,
    epsilon: Epsilon = 0.0,
    best_rule: BestRule = False,
    form: Format = None,
) -> None:
    """Set systems against controls: samples at equal diversity, or rewrites sentence by sentence.

    A truncation rule adds a second row for each control that is a generator.
    """
    from catgan.device import tune_process
    from catgan.evaluation import against_controls, formats, report
    from catgan.evaluation.pretrained import Measures
    from catgan.models.decoding.truncation import Truncation

    form = checked_format(form, json)
    tune_process(threads)
    comparison = against_controls.compare(
        data,
        reading,
        models,
        controls,
        draws=draws,
        samples=samples,
        seed=seed,
        split=split,
        measures=Measures.requested(pretrained, classifier),
        truncation=Truncation(top_p, min_p, epsilon),
        best_rule=best_rule,
        device=device,
    )
    if json:
        print_json(comparison.as_json(), indent=1)
    else:
        print(formats.render(report.comparison_tables(comparison, form in _TYPESET), form))
