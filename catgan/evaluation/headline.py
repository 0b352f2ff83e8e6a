"""What stored evaluations show, in a sentence or two: at T = 1, or at equal diversity."""

from collections.abc import Mapping
from typing import NamedTuple

from catgan.evaluation.formats import shown
from catgan.evaluation.results import Evaluation
from catgan.metrics.curves import quality_at, shared_diversity
from catgan.metrics.glossary import METRICS, PRETRAINED
from catgan.metrics.intervals import Estimate, Verdict, difference, verdict

USUAL_DIVERSITY = {"distinct4": 0.8}
_CROSS_CHECKS = ("detector_auc", "mauve", "bleu4", "accuracy")
PLAIN_MEASURES = {
    "accuracy": "keeping to the category",
    "detector_auc": "passing as real text",
    "distinct4": "varying its words",
}
"""The measures of the plain verdict, each as what a good model does."""
_RELATIONS = {"ahead": "ahead of", "unclear": "within the noise of", "behind": "behind"}


class Standing(NamedTuple):
    """A system's quality beside its best rival's, at one level of diversity."""

    rival: str
    level: float
    ours: float
    theirs: float
    lead: Estimate
    """Positive where ours is the better."""

    @property
    def verdict(self) -> Verdict:
        return verdict(self.lead)

    @property
    def figures(self) -> str:
        return f"{shown(self.ours)} against {shown(self.theirs)}"

    def sentence(self, name: str, quality: str, diversity: str) -> str:
        return (
            f"At equal diversity ({METRICS[diversity].label} of {self.level:.2f}), {name} is "
            f"{_RELATIONS[self.verdict]} {self.rival}: {METRICS[quality].label} {self.figures}, "
            f"with a margin of {shown(self.lead.margin)}."
        )


def _merit(key: str, figure: Estimate, real: Estimate | None) -> Estimate:
    """The figure, turned so that more is better. `real` is the same figure for real text."""
    better = METRICS[key].better
    best = real.value if real and better == "near real text" else 0
    if better == "higher" or figure.value < best:
        return Estimate(*(end - best for end in figure))
    return Estimate(best - figure.value, best - figure.high, best - figure.low)


def leads(ours: Evaluation, theirs: Evaluation) -> dict[str, Verdict]:
    """How ours stands at T = 1 on each of `PLAIN_MEASURES` that was measured alike for both."""
    our_result, their_result = ours.nearest(1.0), theirs.nearest(1.0)
    if ours.basis != theirs.basis or {our_result.temperature, their_result.temperature} != {1.0}:
        return {}
    return {
        key: verdict(difference(_merit(key, our_figure, None), _merit(key, their_figure, None)))
        for key in PLAIN_MEASURES
        if (our_figure := our_result.estimate(key)) and (their_figure := their_result.estimate(key))
    }


def plain_verdict(name: str, rival: str, standings: Mapping[str, Verdict]) -> str:
    """The result of `leads` as one sentence without figures. A loss is said as plainly as a win."""
    wins, losses = (
        " and ".join(f"at {PLAIN_MEASURES[key]}" for key in standings if standings[key] == wanted)
        for wanted in ("ahead", "behind")
    )
    if wins and losses:
        return f"{name} beats {rival} {wins}, but loses {losses}."
    if wins:
        return f"{name} beats {rival} {wins}."
    if losses:
        return f"{name} loses to {rival} {losses}."
    if standings:
        return f"{name} is neither clearly better nor worse than {rival}."
    return f"{name} and {rival} were not measured alike, so they cannot be compared."


def _standing(
    ours: Evaluation,
    rivals: Mapping[str, Evaluation],
    quality: str,
    diversity: str,
    category: str | None,
) -> Standing | None:
    """Our standing against the best rival on this measure. None if no curve meets ours."""
    curve = ours.curve(diversity, quality, category)
    curves = {name: rival.curve(diversity, quality, category) for name, rival in rivals.items()}
    meeting = [other for other in curves.values() if shared_diversity([curve, other]) is not None]
    wanted = USUAL_DIVERSITY.get(diversity)
    level = curve[0][0].value if len(curve) == 1 else shared_diversity([curve, *meeting], wanted)
    if level is None:
        return None
    our_score = curve[0][1] if len(curve) == 1 else quality_at(curve, level)
    theirs = {name: score for name, other in curves.items() if (score := quality_at(other, level))}
    if not (our_score and theirs):
        return None
    real = ours.real.of_category(category).estimate(quality)
    best = max(theirs, key=lambda name: _merit(quality, theirs[name], real).value)
    lead = difference(_merit(quality, our_score, real), _merit(quality, theirs[best], real))
    return Standing(best, level, our_score.value, theirs[best].value, lead)


def headline(
    name: str,
    ours: Evaluation,
    controls: Mapping[str, Evaluation],
    quality: str,
    diversity: str,
    category: str | None,
) -> str:
    """How a model stands against its strongest control, and where another measure disagrees.

    `name` and the keys of `controls` are the names to print.
    """
    if not ours.curve(diversity, quality, category):
        return f"{name} has no {METRICS[quality].label} to set against {METRICS[diversity].label}."
    controls = {key: control for key, control in controls.items() if control.basis == ours.basis}
    if not controls:
        return (
            f"{name} was measured with other references or another number of samples than the "
            "control, so only catgan compare can set the two side by side."
        )
    if not (main := _standing(ours, controls, quality, diversity, category)):
        return f"{name} and the control were not measured at a common {METRICS[diversity].label}."
    opening = main.sentence(name, quality, diversity)
    checks = {
        METRICS[key].label: check
        for key in _CROSS_CHECKS
        if key != quality and (check := _standing(ours, controls, key, diversity, category))
    }
    reversals = []
    for measure, check in checks.items():
        if check.verdict not in ("unclear", main.verdict):
            rival = "" if check.rival == main.rival else f" for {check.rival}"
            reversals.append(f"{check.verdict} on {measure} ({check.figures}{rival})")
    if reversals:
        return f"{opening} But it is {', and '.join(reversals)}."
    if main.verdict != "unclear" and {check.verdict for check in checks.values()} == {"unclear"}:
        return f"{opening} No other measure shows a clear gap."
    return opening


def finding(
    evaluations: Mapping[str, Evaluation], quality: str, diversity: str, category: str | None
) -> str:
    """For models with no control: how the best stands against the next, or what one curve does.

    `evaluations` is keyed by the names to print.
    """
    x, y = METRICS[diversity].label, METRICS[quality].label
    curves = {
        name: evaluation.curve(diversity, quality, category)
        for name, evaluation in evaluations.items()
    }
    if not any(curves.values()):
        if quality in PRETRAINED and not category:
            return f"{y} has not been measured. Add --pretrained to catgan evaluate."
        return f"{y} does not apply here."
    if any(len(curve) < 2 for curve in curves.values()):
        return "A curve needs a sweep of temperatures: run catgan evaluate MODEL DATA --sweep."
    if len(curves) == 1:
        ((name, curve),) = curves.items()
        (x0, y0), (x1, y1) = curve[0], curve[-1]
        return (
            f"From its lowest temperature to its highest, {name} goes from {y} {y0.value:.2f} "
            f"to {y1.value:.2f}, and from {x} {x0.value:.2f} to {x1.value:.2f}."
        )
    if len({evaluation.basis for evaluation in evaluations.values()}) > 1:
        return (
            "These models were measured with different references or numbers of samples, "
            "so their curves cannot be compared."
        )
    if shared_diversity(list(curves.values())) is None:
        return f"These curves share no range of {x}, so they cannot be compared at equal diversity."
    standings = {}
    for name, evaluation in evaluations.items():
        rivals = {other: rival for other, rival in evaluations.items() if other != name}
        if standing := _standing(evaluation, rivals, quality, diversity, category):
            standings[name] = standing
    leader = max(standings, key=lambda name: standings[name].lead.value)
    return standings[leader].sentence(leader, quality, diversity)
