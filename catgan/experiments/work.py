"""What a worker does with one run: train it, measure it, and leave the result in its folder."""

import tempfile
import threading
from pathlib import Path

from catgan.data.corpus import Corpus
from catgan.device import tune_process
from catgan.errors import CatGANError
from catgan.evaluation.papers.results import VERSION, Measured
from catgan.experiments.grid import Run
from catgan.experiments.measuring import of_model, of_rule
from catgan.storage import files
from catgan.storage.checkpoint import MANIFEST, Checkpoint
from catgan.training.run import train
from catgan.training.state import STATE

FORMAT, MEASURED = "catgan-measured", "measured.json"
"""A run is finished once its folder has this file."""
_ONE_AT_A_TIME = threading.Lock()
"""Two runs at once in one process would share its random state, and so not be repeatable."""

Files = dict[str, bytes]


def perform(run: Run, corpus: Corpus, folder: Path, start: Path | None, device: str) -> None:
    """Train and measure the run. If `folder` has a model but no run to resume, only measure it."""
    with _ONE_AT_A_TIME:
        tune_process(1)
        if run.trains and ((folder / STATE).exists() or not (folder / MANIFEST).exists()):
            _train(run, corpus, folder, start, device)
        if run.remeasures and start:
            Checkpoint.open(start).copy(folder)
        result = of_model(run, folder, corpus, device) if run.has_model else of_rule(run, corpus)
        folder.mkdir(parents=True, exist_ok=True)
        files.write_record(folder / MEASURED, FORMAT, VERSION, result)


def perform_elsewhere(
    run: Run, corpus: Corpus, run_files: Files, start: Files, device: str
) -> Files:
    """`perform` on a machine that shares no disk: folders travel as their files' contents."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, start_folder = Path(scratch, "run"), Path(scratch, "start")
        unpack(run_files, folder)
        unpack(start, start_folder)
        perform(run, corpus, folder, start_folder if start else None, device)
        return pack(folder, without=STATE)


def pack(folder: Path, without: str = "") -> Files:
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.name != without}


def unpack(contents: Files, folder: Path) -> None:
    """Write the files into `folder`. `MEASURED` comes last, as it marks the run as finished."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in sorted(contents, key=lambda name: name == MEASURED):
        files.write_atomically(folder / Path(name).name, contents[name])


def measured(folder: Path) -> Measured | None:
    path = folder / MEASURED
    return files.read_record(path, FORMAT, VERSION, Measured) if path.exists() else None


def _train(run: Run, corpus: Corpus, folder: Path, start: Path | None, device: str) -> None:
    """Train the run. A collapse raises nothing, as it leaves the last healthy model to measure."""
    start_model = Checkpoint.open(start) if start else None
    try:
        train(
            corpus,
            folder,
            run.method,
            run.preset,
            changes=run.changes,
            start=start_model,
            seed=run.seed,
            device=device,
            progress=False,
        )
    except CatGANError:
        kept = (folder / MANIFEST).exists() and Checkpoint.open(folder).manifest.training["problem"]
        if not kept:
            raise
