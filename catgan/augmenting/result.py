"""What augmenting made, as tables and a record, and the files that it may be saved to."""

import textwrap
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from catgan.augmenting.comparing import Usefulness
from catgan.augmenting.report import headline, tables
from catgan.data.sources import Row
from catgan.data.spreadsheet import safe_csv
from catgan.errors import CatGANError
from catgan.evaluation.formats import render
from catgan.storage.overwriting import OutputFile

FORMAT, VERSION = "catgan-augmentation", 1
"""The record may gain fields within a version. No field changes its meaning."""
_ENDINGS = (".csv", ".jsonl")


class Inputs(NamedTuple):
    data: str | Path
    candidates: str | Path | None = None
    test: str | Path | None = None

    def destination(self, out: str | Path, force: bool, details: bool = False) -> OutputFile:
        """The file for the new rows, or for their details. Raises if writing it would lose work."""
        path = Path(out).expanduser()
        if path.suffix.lower() not in _ENDINGS or path.is_dir():
            raise CatGANError(f"{path} must be a file that ends in {' or '.join(_ENDINGS)}.")
        for source in (Path(name).expanduser() for name in self if name):
            is_input = path.exists() and source.exists() and path.samefile(source)
            if is_input or path.resolve().is_relative_to(source.resolve()):
                raise CatGANError(
                    f"{path} would change the input. Choose another place for the output."
                )
        sources = [_full_name(name) for name in (self.data, self.candidates) if name]
        command = "augment --details" if details else "augment"
        file = OutputFile(path, " ".join([command, *sources]), force)
        file.check()
        return file


def _full_name(data: str | Path) -> str:
    path = Path(data).expanduser()
    return str(path.resolve() if path.exists() else data)


@dataclass(frozen=True)
class Augmented:
    details: pd.DataFrame
    """Every candidate's `text`, `label`, whether it was `kept`, the `reason` if not, the label
    check's `confidence`, and its `nearest_row` with that row's `nearest_label` and `similarity`."""
    given: dict[str, int]
    """The user's own rows in each category."""
    usefulness: Usefulness | None
    warnings: list[str]
    inputs: Inputs

    @property
    def rows(self) -> list[Row]:
        """The new sentences alone, as text and label."""
        kept = self.details[self.details["kept"]]
        return list(zip(kept["text"], kept["label"], strict=True))

    @property
    def counts(self) -> dict[str, int]:
        return dict.fromkeys(self.given, 0) | Counter(label for _, label in self.rows)

    @property
    def dropped(self) -> dict[str, int]:
        return dict(Counter(filter(None, self.details["reason"])).most_common())

    def table(self) -> pd.DataFrame:
        """The new rows. Labels that are all whole numbers stay numbers."""
        frame = pd.DataFrame(self.rows, columns=["text", "label"], dtype=str)
        whole = frame["label"].str.fullmatch(r"0|-?[1-9][0-9]{0,8}").all()
        return frame.astype({"label": int}) if whole else frame

    def save(self, out: str | Path, force: bool = False, details: bool = False) -> None:
        """Write the new rows, or else `details`, as CSV or JSON Lines.

        Without `force`, only an earlier result is replaced.
        """
        file = self.inputs.destination(out, force, details)
        table = self.details if details else self.table()
        if file.path.suffix.lower() == ".csv":
            text = safe_csv(table)
        else:
            text = table.to_json(orient="records", lines=True, force_ascii=False)
        file.write(text.encode())

    def as_json(self) -> dict[str, Any]:
        """The record that `--json` prints, which has everything but the sentences."""
        return {
            "format": FORMAT,
            "version": VERSION,
            "given": self.given,
            "counts": self.counts,
            "dropped": self.dropped,
            "usefulness": asdict(self.usefulness) if self.usefulness else None,
            "warnings": self.warnings,
        }

    def __str__(self) -> str:
        record = self.as_json()
        paragraphs = [textwrap.fill(headline(record), 100)]
        if self.usefulness:
            paragraphs += [render(tables(record)), textwrap.fill(self.usefulness.verdict, 100)]
        return "\n\n".join(paragraphs)
