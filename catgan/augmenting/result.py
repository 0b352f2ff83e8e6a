"""What augmenting made, as a table and a record."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from catgan.augmenting.report import accuracy_table, headline
from catgan.augmenting.usefulness import Usefulness
from catgan.data.sources import Row
from catgan.data.spreadsheet import safe_csv
from catgan.errors import CatGANError
from catgan.evaluation.formats import render
from catgan.storage.overwriting import OutputFile

FORMAT, VERSION = "catgan-augmentation", 1
_ENDINGS = (".csv", ".jsonl")


def destination(out: str | Path, data: str | Path, force: bool) -> OutputFile:
    """The file for the rows that are written from `data`. Raises if writing it would lose work."""
    path, source = Path(out).expanduser(), Path(data).expanduser()
    if path.suffix.lower() not in _ENDINGS or path.is_dir():
        raise CatGANError(f"The output must be a file that ends in {' or '.join(_ENDINGS)}.")
    is_input = path.exists() and source.exists() and path.samefile(source)
    if is_input or path.resolve().is_relative_to(source.resolve()):
        raise CatGANError(f"{path} would change the input. Choose another place for the output.")
    file = OutputFile(path, f"augment {source.resolve() if source.exists() else data}", force)
    file.check()
    return file


@dataclass(frozen=True)
class Augmented:
    rows: list[Row]
    """The new sentences alone, as text and label."""
    counts: dict[str, int]
    dropped: dict[str, int]
    usefulness: Usefulness | None
    warnings: list[str]
    data: str | Path
    """The DATA that they were written from."""

    def table(self) -> pd.DataFrame:
        """The new rows. Labels that are all whole numbers stay numbers."""
        frame = pd.DataFrame(self.rows, columns=["text", "label"], dtype=str)
        whole = frame["label"].str.fullmatch(r"0|-?[1-9][0-9]{0,8}").all()
        return frame.astype({"label": int}) if whole else frame

    def save(self, out: str | Path, force: bool = False) -> None:
        """Write CSV or JSON Lines. Without `force`, only an earlier result is replaced."""
        file, table = destination(out, self.data, force), self.table()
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
            "counts": self.counts,
            "dropped": self.dropped,
            "usefulness": asdict(self.usefulness) if self.usefulness else None,
            "warnings": self.warnings,
        }

    def __str__(self) -> str:
        record = self.as_json()
        paragraphs = [headline(record)]
        if usefulness := record["usefulness"]:
            paragraphs += [render([accuracy_table(usefulness)]), usefulness["verdict"]]
        return "\n\n".join(paragraphs)
