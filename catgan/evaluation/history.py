"""An adversarial run, read back from its own log."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from catgan.storage.checkpoint import Checkpoint

ALIGNMENT = "alignment"
"""The key, in a check of cross-alignment, of the map of what its discriminators are shown."""

Entry = dict[str, Any]
_ADVERSARIAL = ["evolution", "adversarial"]
TIE = "tie"
DECIMALS = 5
"""Fitness is shown with this many decimals. Children that agree in all of them are tied."""


def fitness(child: Entry, key: str) -> float:
    return round(float(child[key]), DECIMALS)


def _entries(log: list[Entry], event: str, phases: list[str]) -> list[Entry]:
    return [entry for entry in log if entry["event"] == event and entry["phase"] in phases]


@dataclass(frozen=True)
class History:
    pretraining: list[Entry]
    """The likelihood checks up to the one whose weights the adversarial phase started from."""
    checks: list[Entry]
    iterations: list[Entry]
    """Each iteration's children and survivors. A method without evolution has none."""

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "History":
        log = checkpoint.log()
        pretraining = _entries(log, "check", ["likelihood"])
        while pretraining and not pretraining[-1]["kept"]:
            pretraining.pop()
        this_run = [entry for entry in log if not entry.get("inherited")]
        checks = _entries(this_run, "check", _ADVERSARIAL)
        return cls(pretraining, checks, _entries(this_run, "step", _ADVERSARIAL))

    def survivors(self) -> list[Entry]:
        """The fittest child of each iteration."""
        return [entry["children"][entry["survivors"][0]] for entry in self.iterations]

    def widest_contest(self) -> int:
        """The first iteration with the most different values of F_temp, counted from 1.

        An iteration whose log has the children's sentences is preferred to any other.
        """
        spreads = [
            ("sentences" in entry, len({fitness(c, "f_temp") for c in entry["children"]}))
            for entry in self.iterations
        ]
        return spreads.index(max(spreads)) + 1 if spreads else 1

    def temperature_ties(self) -> int:
        """The number of iterations in which no child's τ made any difference to its F_temp."""
        return sum(
            len({(c["parent"], c["objective"], fitness(c, "f_temp")) for c in entry["children"]})
            == len(entry["first_stage"])
            for entry in self.iterations
        )

    def second_judgements(self) -> list[bool]:
        """Wherever the finalists were judged again on fresh noise: whether the same one won."""
        return [entry["wins_again"] for entry in self.iterations if "wins_again" in entry]

    def wins(self) -> Counter[str]:
        """How often each objective won the second stage outright, and how often it was a tie."""
        wins = Counter[str]()
        for entry, winner in zip(self.iterations, self.survivors(), strict=True):
            finalists = (entry["children"][index] for index in entry["first_stage"])
            best = {
                child["objective"]
                for child in finalists
                if fitness(child, "f_obj") == fitness(winner, "f_obj")
            }
            wins[winner["objective"] if len(best) == 1 else TIE] += 1
        return wins


def has_competed(checkpoint: Checkpoint) -> bool:
    """Whether the model has had adversarial training of any kind."""
    phases = checkpoint.manifest.training.get("phases", {})
    return any(phases.get(name, {}).get("steps") for name in _ADVERSARIAL)


def alignment_maps(checkpoint: Checkpoint) -> list[dict[str, Any]]:
    """The maps from before cross-alignment and of the final weights, or none if one is missing."""
    maps = [entry[ALIGNMENT] for entry in checkpoint.log() if ALIGNMENT in entry and entry["kept"]]
    return [maps[0], maps[-1]] if len(maps) > 1 else []
