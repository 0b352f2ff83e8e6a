"""A model against its strongest control at equal diversity, in two sentences."""

from collections.abc import Mapping
from typing import NamedTuple

from catgan.evaluation.formats import shown
from catgan.evaluation.results import Evaluation
from catgan.metrics.curves import difference, quality_at, shared_diversity
from catgan.metrics.glossary import METRICS
from catgan.metrics.intervals import Estimate

USUAL_DIVERSITY = {"distinct4": 0.8}
_CROSS_CHECKS = ("detector_auc", "mauve", "bleu4", "accuracy")
_STANDINGS = {1: "ahead of", 0: "within the noise of", -1: "behind"}


class Standing(NamedTuple):
    control: str
    level: float
    ours: float
    theirs: float
    lead: Estimate
    """Positive where ours is the better."""

    @property
    def sign(self) -> int:
        return int(self.lead.low > 0) - int(self.lead.high < 0)

    @property
    def figures(self) -> str:
        return f"{shown(self.ours)} against {shown(self.theirs)}"


def merit(key: str, found: Estimate, real: Estimate | None) -> Estimate:
    """The figure, turned so that more is better."""
    better = METRICS[key].better
    best = real.value if real and better == "near real text" else 0
    if better == "higher" or found.value < best:
        return Estimate(*(end - best for end in found))
    return Estimate(best - found.value, best - found.high, best - found.low)


def standing(
    ours: Evaluation,
    controls: Mapping[str, Evaluation],
    quality: str,
    diversity: str,
    category: str | None,
) -> Standing | None:
    """Against whichever control does best on this measure. None if no curve meets ours."""
    curve, real = (
        ours.curve(diversity, quality, category),
        ours.real.of_category(category).estimate(quality),
    )
    curves = {name: found.curve(diversity, quality, category) for name, found in controls.items()}
    wanted = USUAL_DIVERSITY.get(diversity)
    meeting = [other for other in curves.values() if shared_diversity([curve, other]) is not None]
    level = curve[0][0].value if len(curve) == 1 else shared_diversity([curve, *meeting], wanted)
    if level is None or not (mine := curve[0][1] if len(curve) == 1 else quality_at(curve, level)):
        return None
    theirs = {name: score for name, other in curves.items() if (score := quality_at(other, level))}
    if not theirs:
        return None
    name = max(theirs, key=lambda name: merit(quality, theirs[name], real).value)
    lead = difference(merit(quality, mine, real), merit(quality, theirs[name], real))
    return Standing(name, level, mine.value, theirs[name].value, lead)


def headline(
    name: str,
    ours: Evaluation,
    controls: Mapping[str, Evaluation],
    quality: str,
    diversity: str,
    category: str | None,
) -> str:
    """`name` and the keys of `controls` are the names to print."""
    x, y = METRICS[diversity].label, METRICS[quality].label
    if not ours.curve(diversity, quality, category):
        return f"{name} has no {y} to set against {x}."
    controls = {key: found for key, found in controls.items() if found.basis == ours.basis}
    if not controls:
        return (
            f"{name} was measured with other references or another number of samples than the "
            "control, so only catgan compare can set the two side by side."
        )
    if not (main := standing(ours, controls, quality, diversity, category)):
        return f"{name} and the control were not measured at a common {x}."
    opening = (
        f"At equal diversity ({x} of {main.level:.2f}), {name} is {_STANDINGS[main.sign]} "
        f"{main.control}: {y} {main.figures}, with a margin of "
        f"{shown(main.lead.high - main.lead.value)}."
    )
    checks = [(key, diversity) for key in _CROSS_CHECKS if key != quality]
    checks += [(quality, "nll_div" if diversity == "distinct4" else "distinct4")]
    others = {
        pair: found for pair in checks if (found := standing(ours, controls, *pair, category))
    }
    against = [
        f"{'ahead' if found.sign > 0 else 'behind'} "
        + (f"on {METRICS[key].label}" if at == diversity else f"at equal {METRICS[at].label}")
        + f" ({found.figures}{f' for {found.control}' * (found.control != main.control)})"
        for (key, at), found in others.items()
        if found.sign not in (0, main.sign)
    ]
    if against:
        return f"{opening} But it is {', and '.join(against)}."
    if main.sign and others and not any(found.sign for found in others.values()):
        return f"{opening} No other measure shows a clear gap."
    return opening
