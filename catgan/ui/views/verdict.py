"""The top of the Compare tab: CatGAN beside its control, its rivals and real text, at T = 1."""

from collections.abc import Mapping

from catgan.evaluation.headline import PLAIN_MEASURES, leads, plain_verdict
from catgan.evaluation.results import Evaluation
from catgan.evaluation.stored import evaluations_of, for_real_text
from catgan.methods import registry
from catgan.models.catalogue import Catalogue
from catgan.ui.views import markup
from catgan.ui.views.labels import model_label
from catgan.ui.views.tables import HTML


def summary(catalogue: Catalogue, corpus: str) -> str:
    """The verdict on the corpus's best CatGAN, and then on the small one among its rivals."""
    evaluations = evaluations_of(catalogue, catalogue.names(corpus=corpus))
    catgan, control = (evaluations.get(f"{corpus}/{method}") for method in ("catgan", "mle"))
    if not (catgan and control):
        return markup.note("A verdict needs a CatGAN and its control, both evaluated.")
    methods = ("catgan", "mle", *registry.names_in("rival"))
    names = (f"{corpus}/{method}" for method in methods)
    small = {model_label(name): evaluations[name] for name in names if name in evaluations}
    verdicts = [
        plain_verdict("The small CatGAN", label, leads(catgan, rival))
        for label, rival in list(small.items())[2:]
    ]
    html = markup.finding(plain_verdict("CatGAN", "its control", leads(catgan, control)))
    html += str(_table(dict(list(small.items())[:2])))
    return html + str(HTML.rivals(verdicts, _table(small)))


def _table(evaluations: Mapping[str, Evaluation]) -> str:
    """A row for each system, by its label, and one for real text."""
    results = {label: evaluation.nearest(1.0) for label, evaluation in evaluations.items()}
    keys = [key for key in PLAIN_MEASURES if any(r.estimate(key) for r in results.values())]
    reference = for_real_text(evaluations)
    results["Real text"] = reference.real
    measures = {key: PLAIN_MEASURES[key] for key in keys}
    return HTML.standings(measures, results, reference.conditions.samples)
