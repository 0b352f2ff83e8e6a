"""What augmenting made, as a table and a record."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from catgan.augmenting.report import report
from catgan.augmenting.usefulness import Usefulness
from catgan.data.sources import Row
from catgan.data.spreadsheet import safe_csv
from catgan.errors import CatGANError
from catgan.storage import files

FORMAT, VERSION = "catgan-augmentation", 1
_ENDINGS = (".csv", ".jsonl")


def check_destination(out: Path, data: Path) -> None:
    """Before the work, so that none is lost."""
    if out.suffix.lower() not in _ENDINGS or out.is_dir():
        raise CatGANError(f"The output must be a file that ends in {' or '.join(_ENDINGS)}.")
    if out.resolve().is_relative_to(data.resolve()):
        raise CatGANError(f"{out} would change the input. Choose another place for the output.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not out.exists():
        out.touch()
        out.unlink()


@dataclass(frozen=True)
class Augmented:
    rows: list[Row]
    """The new sentences alone, as text and label."""
    counts: dict[str, int]
    dropped: dict[str, int]
    usefulness: Usefulness | None
    warnings: list[str]

    def table(self) -> pd.DataFrame:
        """Labels that are all whole numbers stay numbers."""
        frame = pd.DataFrame(self.rows, columns=["text", "label"], dtype=str)
        whole = frame["label"].str.fullmatch(r"0|-?[1-9][0-9]{0,8}").all()
        return frame.astype({"label": int}) if whole else frame

    def save(self, out: Path) -> None:
        table = self.table()
        if out.suffix.lower() == ".csv":
            text = safe_csv(table)
        else:
            text = table.to_json(orient="records", lines=True, force_ascii=False)
        files.write_atomically(out, text.encode())

    def as_json(self) -> dict[str, Any]:
        """All but the sentences."""
        found = self.usefulness
        return {
            "format": FORMAT,
            "version": VERSION,
            "counts": self.counts,
            "dropped": self.dropped,
            "usefulness": found and asdict(found) | {"verdict": found.verdict},
            "warnings": self.warnings,
        }

    def __str__(self) -> str:
        return report(self.as_json())
