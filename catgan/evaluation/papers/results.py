"""An experiment's results: the file that stores them, and their means over seeds."""

import json
from dataclasses import asdict, field
from pathlib import Path
from typing import Literal, get_args

import pandas as pd

from catgan import paths
from catgan.data.spreadsheet import safe_csv
from catgan.settings import settings
from catgan.storage import files

FORMAT, VERSION = "catgan-experiment", 1
SHIPPED = paths.ASSETS / "results" / "experiments"

Stage = Literal["before", "after"]
"""Before or after the adversarial phase."""


@settings
class Measured:
    """One finished training, measured at temperature 1."""

    folder: str
    """The name of its folder, and of its log."""
    recipe: str
    """Identifies its text and settings, whatever the seed."""
    command: str
    weights: str
    parameters: int
    seconds: float
    """The time that training took on `hardware`."""
    hardware: str
    figures: dict[str, float]
    margins: dict[str, float]
    """Half of each figure's 95% interval over the samples."""
    real: dict[str, float]
    """The same figures for real text."""
    conditions: str
    curve: list[dict[str, float]]
    """The `step` and the figures of each check in its last phase, on validation text."""
    problem: str | None = None
    """How it collapsed or diverged. Its figures are then those of its last healthy check."""


@settings
class Trial:
    """One system, in one case, with one seed."""

    system: str
    method: str
    case: str
    seed: int
    before: Measured | None = None
    after: Measured | None = None
    failure: str | None = None


@settings
class Results:
    name: str
    title: str
    preset: str
    trials: list[Trial] = field(default_factory=list)

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(trial.case for trial in self.trials))

    @property
    def methods(self) -> dict[str, str]:
        """The method of each system."""
        return {trial.system: trial.method for trial in self.trials}

    @property
    def of_puzzles(self) -> bool:
        return any(trial.after and "recovered" in trial.after.figures for trial in self.trials)

    def measured(self, system: str, case: str, stage: Stage = "after") -> dict[int, Measured]:
        """A system's finished runs by seed. A trial that failed counts at neither stage."""
        trials = (t for t in self.trials if (t.system, t.case) == (system, case) and t.after)
        return {trial.seed: run for trial in trials if (run := getattr(trial, stage))}

    def tidy(self) -> pd.DataFrame:
        """A row for each trial, stage and figure."""
        rows = [
            (self.name, case, system, stage, seed, key, value)
            for case in self.cases
            for system in self.methods
            for stage in get_args(Stage)
            for seed, run in self.measured(system, case, stage).items()
            for key, value in (
                run.figures | {"parameters": run.parameters, "seconds": run.seconds}
            ).items()
        ]
        names = ["experiment", "case", "system", "stage", "seed", "metric", "value"]
        return pd.DataFrame(rows, columns=names)

    def summary(self) -> pd.DataFrame:
        """The mean and the sample standard deviation over seeds. One seed has no deviation."""
        columns = ["experiment", "case", "system", "stage", "metric"]
        groups = self.tidy().groupby(columns, sort=False)
        return groups["value"].agg(mean="mean", sd="std", seeds="count").round(6).reset_index()

    def files(self) -> dict[str, str]:
        """The text of each file that stores these results, by its name."""
        record = {"format": FORMAT, "version": VERSION, **asdict(self)}
        return {
            f"{self.name}.json": json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n",
            f"{self.name}.csv": safe_csv(self.summary()),
            f"{self.name}-seeds.csv": safe_csv(self.tidy()),
        }

    @classmethod
    def load(cls, path: Path) -> "Results":
        return files.read_record(path, FORMAT, VERSION, cls)


def shipped() -> dict[str, Results]:
    return {path.stem: Results.load(path) for path in sorted(SHIPPED.glob("*.json"))}
