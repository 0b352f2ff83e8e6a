"""Running experiments: what is left to do, in what order, and gathering the results."""

import json
import logging
import shlex
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.data.corpus import Corpus, digest_of
from catgan.data.loading import load_corpus
from catgan.data.oracle import PREFIX, Oracle
from catgan.data.public.manifest import names as public_corpora
from catgan.data.tables import USUAL_FORM, advising_only
from catgan.errors import CatGANError, Message, Option, whole_number
from catgan.evaluation.papers.results import Results, Trial
from catgan.experiments import estimate, work
from catgan.experiments.grid import Arm, Changes, Experiment, Run, Text, check_changes
from catgan.experiments.workers import Workers
from catgan.settings import parse
from catgan.storage import files
from catgan.storage.checkpoint import EVALUATION, MANIFEST, Checkpoint, read_log
from catgan.storage.finding import scan
from catgan.storage.overwriting import OutputFile
from catgan.training.state import STATE

SEEDS, MAX_SEEDS = 6, 100
logger = logging.getLogger(__name__)


class Campaign:
    """Experiments that are run together in `out/runs`. A run that several share is made once.

    `seeds` of None means as many as the shipped results have. Unless `retrain`, a run that a
    shipped model has already made is only measured.
    """

    def __init__(
        self,
        experiments: Sequence[Experiment],
        out: Path,
        data: Path,
        seeds: int | None = SEEDS,
        preset: str = "compact",
        changes: Changes | None = None,
        retrain: bool = False,
        device: str = "auto",
    ) -> None:
        self.experiments, self.out, self.data = experiments, out, data
        self.preset, self.retrain, self.device = preset, retrain, device
        self.failures: dict[str, str] = {}
        self._corpora: dict[str, Corpus] = {}
        self._last_puzzle: dict[tuple[str, int], Corpus] = {}
        changes = check_changes(experiments, changes or {})
        count = seeds if seeds is None else whole_number("The number of seeds", seeds, 1, MAX_SEEDS)
        arms = [(experiment, arm) for experiment in experiments for arm in experiment.arms]
        texts = {data: self._text(data) for data in dict.fromkeys(arm.data for _, arm in arms)}
        self.trials: list[tuple[Experiment, Arm, Run]] = [
            (experiment, arm, arm.run(texts[arm.data], preset, seed, changes))
            for experiment, arm in arms
            for seed in range(count or arm.shipped_seeds)
        ]

    def corpus(self, data: str) -> Corpus:
        """`data` is an oracle's address, the name of a corpus in the folder of them, or DATA."""
        if data not in self._corpora:
            named = not data.startswith(PREFIX) and (self.data / data).is_dir()
            if not (named or ":" in data or Path(data).expanduser().exists()):
                raise CatGANError(_missing_corpus(data, self.data / data))
            with advising_only((), otherwise=USUAL_FORM):
                self._corpora[data] = load_corpus(self.data / data if named else data)
        return self._corpora[data]

    def corpus_of(self, run: Run) -> Corpus:
        """The run's text. A puzzle is scrambled with the run's own seed."""
        corpus, puzzle = self.corpus(run.text.data), run.text.puzzle
        if not puzzle:
            return corpus
        key = (run.text.digest, run.seed)
        if key not in self._last_puzzle:
            self._last_puzzle = {key: corpus.scrambled(replace(puzzle, seed=run.seed))}
        return self._last_puzzle[key]

    def _text(self, data: str) -> Text:
        if data.startswith(PREFIX):
            oracle = Oracle.at(data)
            return Text(data, oracle.name, oracle.address)
        corpus = self.corpus(data)
        digest = corpus.digest + digest_of(corpus.valid) + digest_of(corpus.test)
        return Text(data, corpus.name, digest)

    def folder(self, run: Run) -> Path:
        return self.out / "runs" / run.folder

    @cached_property
    def runs(self) -> list[Run]:
        """Every run, seed by seed, so that an interrupted campaign has whole tables to show."""
        chains = sorted((run for _, _, run in self.trials), key=lambda run: run.seed)
        runs = (run for last in chains for run in (last.start, last.before, last) if run)
        return list({run.folder: run for run in runs}.values())

    def finished(self, run: Run) -> bool:
        return (self.folder(run) / work.MEASURED).exists()

    def stand_in(self, run: Run) -> Checkpoint | None:
        """The shipped model, if any, with the same text, settings, start and seed as `run`."""
        is_synthetic = run.text.puzzle or run.text.data.startswith(PREFIX)
        if self.retrain or is_synthetic or (self.folder(run) / STATE).exists():
            return None
        start = None
        if run.start and (self.folder(run.start) / MANIFEST).exists():
            start = Checkpoint.open(self.folder(run.start))
        elif run.start and not (start := self.stand_in(run.start)):
            return None
        start_digest = start and start.weights_digest
        wanted = (self.corpus(run.text.data).digest, run.method, run.seed)
        for model in scan(paths.CHECKPOINTS).values():
            manifest = model.manifest
            if (
                (manifest.corpus_digest, manifest.method, manifest.seed) == wanted
                and manifest.preset == run.preset
                and (manifest.training["from"] or {}).get("weights") == start_digest
                and parse(type(run.settings), manifest.settings) == run.settings
            ):
                return model
        return None

    def forecast(self, workers: int) -> str:
        """Two sentences on how many runs are left, and how long they will take."""
        left = [run for run in self.runs if not self.finished(run)]
        new = [run for run in left if not (run.remeasures or self.stand_in(run))]
        seconds = estimate.recorded_seconds()
        for run in new:
            if run.trains and run.recipe not in seconds:
                seconds[run.recipe] = estimate.timed_seconds(run, self.corpus_of(run), self.device)
        total = sum(seconds.get(run.recipe, 0.0) for run in new)
        return (
            f"Estimated time: {_duration(total / workers)} on {workers} worker(s), or "
            f"{_duration(total)} of one core. Of {len(self.runs)} runs, "
            f"{len(self.runs) - len(left)} are finished, {len(left) - len(new)} are shipped models "
            f"that need only measuring, and {len(new)} will be trained."
        )

    def perform(self, workers: Workers) -> None:
        """Do the unfinished runs. One that fails is noted in `failures`, and the rest go on."""
        waiting = [run for run in self.runs if not self.finished(run)]
        running: dict[Future[Any], Run] = {}
        while waiting or running:
            for run in list(waiting):
                if run.start and run.start.folder in self.failures:
                    waiting.remove(run)
                    self._fail(run, f"Its pre-training failed. {self.failures[run.start.folder]}")
                elif len(running) < workers.count and (not run.start or self.finished(run.start)):
                    waiting.remove(run)
                    running[self._submit(run, workers)] = run
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                run = running.pop(future)
                try:
                    workers.collect(future, self.folder(run))
                    logger.info("Finished %s; %d to go.", run.folder, len(waiting) + len(running))
                except Exception as error:
                    self._fail(run, f"{type(error).__name__}: {error}")

    def _submit(self, run: Run, workers: Workers) -> Future[Any]:
        folder = self.folder(run)
        if model := self.stand_in(run):
            model.copy(folder)
            (folder / EVALUATION).unlink(missing_ok=True)
        start = self.folder(run.start) if run.start else None
        return workers.submit(run, self.corpus_of(run), folder, start, self.device)

    def _fail(self, run: Run, reason: str) -> None:
        self.failures[run.folder] = reason
        logger.warning("%s failed. %s", run.folder, reason)

    def results(self, experiment: Experiment) -> Results:
        trials = [
            Trial(
                system=arm.system,
                method=arm.method,
                case=arm.case,
                seed=run.seed,
                before=work.measured(self.folder(run.before)) if run.before else None,
                after=work.measured(self.folder(run)),
                failure=self.failures.get(run.folder),
            )
            for owner, arm, run in self.trials
            if owner is experiment and (self.finished(run) or run.folder in self.failures)
        ]
        return Results(
            name=experiment.name, title=experiment.title, preset=self.preset, trials=trials
        )

    def checked_outputs(self, folder: Path, force: bool = False) -> dict[OutputFile, str]:
        """Each file of results, with its text. Raises if one would replace a file of the user's."""
        outputs = {
            OutputFile(folder / name, f"experiment {experiment.name}", force): text
            for experiment in self.experiments
            for name, text in self.results(experiment).files().items()
        }
        try:
            for output in outputs:
                output.check()
        except CatGANError as error:  # The files' names are fixed.
            raise CatGANError(
                error.message, " Here the name to change is the folder's, ", Option("results"), "."
            ) from None
        return outputs

    def save(self, folder: Path, force: bool = False) -> list[Results]:
        """Write each experiment's figures, and each finished run's own log."""
        for output, text in self.checked_outputs(folder, force).items():
            output.write(text.encode())
        (folder / "logs").mkdir(exist_ok=True)
        for run in (run for run in self.runs if run.has_model and self.finished(run)):
            log = (entry for entry in read_log(self.folder(run)) if not entry.get("inherited"))
            lines = "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in log)
            files.write_atomically(folder / "logs" / f"{run.folder}.jsonl", lines.encode())
        return list(map(self.results, self.experiments))


def _missing_corpus(name: str, folder: Path) -> Message:
    """A public corpus can be built. Any other name came from `--corpus`."""
    if name not in public_corpora():
        return Message(f"There is no {name} or {folder}. Choose another ", Option("corpus"), ".")
    return Message(
        f"This needs the corpus {name} in {folder}. Name another folder of corpora with ",
        Option("data"),
        f", or build it with: catgan data {name} --out {shlex.quote(str(folder))}",
    )


def _duration(seconds: float) -> str:
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 100 * 3600 else f"{seconds / 86400:,.0f} days"
