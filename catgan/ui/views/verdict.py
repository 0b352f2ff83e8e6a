"""The top of the Compare tab: CatGAN beside its control, its rivals and real text, at T = 1."""

from collections.abc import Mapping

from markupsafe import Markup

from catgan.evaluation.headline import PLAIN_MEASURES, leads, plain_verdict
from catgan.evaluation.results import Evaluation
from catgan.evaluation.stored import evaluations_of, for_real_text, steps_of
from catgan.methods import registry
from catgan.models.catalogue import Catalogue
from catgan.ui.views import markup
from catgan.ui.views.labels import model_label
from catgan.ui.views.tables import HTML


def summary(catalogue: Catalogue, corpus: str) -> str:
    """The verdict on the corpus's best CatGAN, and then on the small one among its rivals."""
    steps = steps_of(catalogue, corpus)
    html = _where_the_gain_is(steps) if steps else ""
    small = _of_methods(catalogue, corpus, ["catgan", "mle"])
    if len(small) < 2:
        return html or markup.note("A verdict needs a CatGAN and its control, both evaluated.")
    catgan, control = small.values()
    rivals = _of_methods(catalogue, corpus, registry.names_in("rival"))
    opponents = {"its control": control, **rivals} if steps else rivals
    if not steps:
        html = markup.finding(plain_verdict("CatGAN", "its control", leads(catgan, control)))
        html += _table(small)
    verdicts = [plain_verdict("CatGAN", label, leads(catgan, e)) for label, e in opponents.items()]
    return html + str(HTML.rivals(verdicts, Markup(_table(small | rivals)))) if verdicts else html


def _of_methods(catalogue: Catalogue, corpus: str, methods: list[str]) -> dict[str, Evaluation]:
    """The evaluations of those of the corpus's models that have one, by the model's label."""
    names = [name for method in methods if (name := f"{corpus}/{method}") in catalogue.checkpoints]
    return {model_label(name): each for name, each in evaluations_of(catalogue, names).items()}


def _where_the_gain_is(steps: Mapping[str, Evaluation]) -> str:
    """The verdict and the table for the four steps from the control to CatGAN with its drafts."""
    control, choosing_control, _, catgan = steps.values()
    plain, fair = leads(catgan, control), leads(catgan, choosing_control)
    sentences = [
        plain_verdict("CatGAN", "its control", plain),
        plain_verdict("It", "a control whose drafts a plain classifier picks", fair),
    ]
    if "ahead" in plain.values() and "ahead" not in fair.values():
        sentences.append("So the gain comes from choosing among drafts, which needs no GAN.")
    return markup.finding(" ".join(sentences)) + _table(steps)


def _table(evaluations: Mapping[str, Evaluation]) -> str:
    """A row for each system, by its label, and one for real text."""
    results = {label: evaluation.nearest(1.0) for label, evaluation in evaluations.items()}
    keys = [key for key in PLAIN_MEASURES if any(r.estimate(key) for r in results.values())]
    reference = for_real_text(evaluations)
    results["Real text"] = reference.real
    measures = {key: PLAIN_MEASURES[key] for key in keys}
    return str(HTML.standings(measures, results, reference.conditions.samples))
