"""The top of the Compare tab: CatGAN beside its control, its rivals and real text, at T = 1."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from catgan.evaluation.headline import PLAIN_MEASURES, leads, plain_verdict
from catgan.evaluation.results import Evaluation
from catgan.evaluation.stored import evaluations_of, for_real_text, steps_of
from catgan.methods import registry
from catgan.models.catalogue import Catalogue
from catgan.ui.views.labels import model_label
from catgan.ui.views.markup import parts
from catgan.ui.views.tables import HTML


def summary(catalogue: Catalogue, corpus: str) -> str:
    """The verdict on the corpus's best CatGAN, and then on the small one among its rivals."""
    steps = steps_of(catalogue, corpus)
    small = _of_methods(catalogue, corpus, ["catgan", "mle"])
    html = _where_the_gain_is(steps) if steps else ""
    if len(small) < 2:
        return html or parts.note("A verdict needs a CatGAN and its control, both evaluated.")
    (name, catgan), (_, control) = small.items()
    rivals = _of_methods(catalogue, corpus, registry.names_in("rival"))
    against_control, *against_rivals = (
        plain_verdict(name, label, leads(catgan, opponent))
        for label, opponent in {"its control": control, **rivals}.items()
    )
    if not steps:
        html = parts.finding(against_control) + _table(dict(reversed(small.items())))
    verdicts = [against_control, *against_rivals] if steps else against_rivals
    return html + (HTML.rivals(name, verdicts, _table(small | rivals)) if verdicts else "")


def _of_methods(catalogue: Catalogue, corpus: str, methods: list[str]) -> dict[str, Evaluation]:
    """The evaluations of those of the corpus's models that have one, by the model's label."""
    names = [name for method in methods if (name := f"{corpus}/{method}") in catalogue.checkpoints]
    return {model_label(name): each for name, each in evaluations_of(catalogue, names).items()}


def _where_the_gain_is(steps: Sequence[tuple[str, Evaluation]]) -> Markup:
    """The verdict and the table for the steps from the control to CatGAN with its drafts."""
    control, *choosing_control, first_draft, catgan = (evaluation for _, evaluation in steps)
    against_control = leads(catgan, control)
    sentences = [plain_verdict(model_label(steps[-1][0]), "its control", against_control)]
    if choosing_control:
        fair = leads(catgan, *choosing_control)
        sentences.append(
            plain_verdict("It", "a control whose drafts a plain classifier picks", fair)
        )
        if "ahead" in against_control.values() and "ahead" not in fair.values():
            sentences.append("On these measures, the gain is from choosing, and needs no GAN.")
    else:
        unchosen = leads(first_draft, control)
        sentences.append(plain_verdict("With one draft, it", "its control", unchosen))
    rows = {_step_label(name, evaluation): evaluation for name, evaluation in steps}
    return parts.finding(" ".join(sentences)) + _table(rows)


def _step_label(name: str, evaluation: Evaluation) -> str:
    drafts, chooser = evaluation.conditions.drafts, evaluation.conditions.chooser
    if chooser is None:
        return f"{model_label(name)}, first draft"
    return f"{model_label(name)}, best of {drafts} by a {chooser}"


def _table(evaluations: Mapping[str, Evaluation]) -> Markup:
    """A row for each system, by its label, and one for real text."""
    first, reference = next(iter(evaluations.values())), for_real_text(evaluations)
    rows = [(label, each.nearest(1.0), leads(each, first)) for label, each in evaluations.items()]
    measures = {key: aim for key, aim in PLAIN_MEASURES.items() if reference.real.estimate(key)}
    rows.append(("Real text", reference.real, {}))
    return HTML.standings(measures, rows, reference.conditions.samples)
