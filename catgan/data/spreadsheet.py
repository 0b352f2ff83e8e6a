"""CSV that is safe to open in a spreadsheet, and that reads back unchanged."""

import csv
import re

import pandas as pd

# Apostrophes in front count too, so that a guard can be told from an apostrophe that was typed.
_FORMULA = re.compile(r"'*\s*[=+@-]")
_NUMBER = re.compile(r"[+-](\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def guarded(cell: str) -> str:
    """Put an apostrophe before text that would start a formula. A signed number needs none."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguarded(cell: str) -> str:
    """Take off the apostrophe that `guarded` adds."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def safe_csv(frame: pd.DataFrame) -> str:
    """The frame as CSV, with every text guarded. Numbers stay numbers."""

    def safe(cell: object) -> object:
        return guarded(cell) if isinstance(cell, str) else cell

    # Quoting all text stops a spreadsheet that splits at semicolons from finding a new cell.
    return frame.map(safe).rename(columns=safe).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
