"""CSV that is safe to open in a spreadsheet."""

import csv

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")


def safe_csv(frame: pd.DataFrame) -> str:
    """Text that would start a formula gets an apostrophe in front. Numbers stay numbers."""

    def safe(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
        return f"'{cell}" if risky else cell

    # Quoting all text stops a spreadsheet that splits at semicolons from finding a new cell.
    return frame.map(safe).rename(columns=safe).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
