"""What the papers report and claim, and whether an experiment's results bear it out."""

import math
from collections.abc import Mapping
from dataclasses import field
from functools import cache
from itertools import product
from statistics import mean
from typing import Any, NamedTuple

from catgan import paths
from catgan.evaluation.papers.results import Measured, Results, Stage
from catgan.metrics.glossary import GLOSSARY
from catgan.metrics.intervals import Estimate, mean_interval, verdict
from catgan.settings import parse, settings
from catgan.storage.files import read_json

HELD, FAILED, NOISE, UNTESTED = "held", "failed", "within the noise", "not tested"
_VERDICTS = {"ahead": HELD, "behind": FAILED, "unclear": NOISE}
BEFORE = " before"
"""After a system's name, it stands for that system at the end of pre-training."""


@settings
class Claim:
    """Each of `better` beats each of `than` on each of `on`."""

    text: str
    better: list[str]
    than: list[str]
    on: list[str]
    case: str = ""


@settings
class Reported:
    place: str
    """The table or section of the paper."""
    comparability: str
    figures: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    """By case, system and metric."""
    claims: list[Claim] = field(default_factory=list)


class Gap(NamedTuple):
    """One comparison within a claim. A positive `lead` is in the claim's favour."""

    better: str
    than: str
    metric: str
    lead: Estimate
    seeds: int

    @property
    def verdict(self) -> str:
        return _VERDICTS[verdict(self.lead)]

    @property
    def strength(self) -> float:
        """The lead, in units of its margin."""
        return self.lead.value / max(self.lead.margin, 1e-9)


class Finding(NamedTuple):
    claim: Claim
    verdict: str
    evidence: str


@cache
def published() -> dict[str, Any]:
    """The papers' figures and claims, as they are stored in the assets."""
    return read_json(paths.ASSETS / "reported.json")


def reported(experiment: str) -> Reported | None:
    known = published()["experiments"] | published()["puzzles"] | published()["departures"]
    values = known.get(experiment)
    if table := published()["corpora"].get(experiment):
        values = {"place": table["table"], "figures": {"": table["systems"]}, **values}
    return parse(Reported, values) if values else None


def lead(
    ours: Mapping[int, Measured], theirs: Mapping[int, Measured], metric: str
) -> tuple[Estimate, int] | None:
    """The mean gap over the seeds that both systems have, and the number of those seeds.

    The interval is Student's over the paired seeds, and never narrower than that of the sampling.
    With one seed only the sampling's is known, which is too narrow.
    """
    pairs = [(ours[seed], theirs[seed]) for seed in ours if seed in theirs]
    if not pairs or any(metric not in run.figures for pair in pairs for run in pair):
        return None
    sign, count = (1 if GLOSSARY[metric].better == "higher" else -1), len(pairs)
    gaps = [sign * (first.figures[metric] - second.figures[metric]) for first, second in pairs]
    sampling = mean(math.hypot(a.margins[metric], b.margins[metric]) for a, b in pairs)
    over_seeds = mean_interval(gaps)
    margin = max(sampling / math.sqrt(count), over_seeds.margin)
    return Estimate.around(over_seeds.value, margin), count


def examine(claim: Claim, results: Results) -> Finding:
    """A claim holds if every comparison in it does, and fails if one clearly goes against it."""

    def runs(name: str) -> dict[int, Measured]:
        stage: Stage = "before" if name.endswith(BEFORE) else "after"
        return results.measured(name.removesuffix(BEFORE), claim.case, stage)

    gaps = []
    for better, than, metric in product(claim.better, claim.than, claim.on):
        if not (measured := lead(runs(better), runs(than), metric)):
            return Finding(claim, UNTESTED, f"There is no result for {better} against {than}.")
        gaps.append(Gap(better, than, metric, *measured))
    weakest = min(gaps, key=lambda gap: gap.strength)
    return Finding(claim, weakest.verdict, _evidence(weakest, gaps))


def _evidence(gap: Gap, gaps: list[Gap]) -> str:
    better, than = (name.replace(BEFORE, " before training") for name in gap[:2])
    seeds = f"{gap.seeds} seeds" if gap.seeds > 1 else "1 seed, so sampling noise only"
    digits = 1 if gap.metric == "recovered" else 3
    text = (
        f"{better} is {'ahead of' if gap.lead.value > 0 else 'behind'} {than} on "
        f"{GLOSSARY[gap.metric].label} by {abs(gap.lead.value):.{digits}f} "
        f"± {gap.lead.margin:.{digits}f} ({seeds})."
    )
    if len(gaps) == 1:
        return text
    held = sum(other.verdict == HELD for other in gaps)
    return f"{held} of {len(gaps)} comparisons are clearly in its favour. The weakest: {text}"


def findings(results: Results) -> list[Finding]:
    paper = reported(results.name)
    return [examine(claim, results) for claim in paper.claims] if paper else []
