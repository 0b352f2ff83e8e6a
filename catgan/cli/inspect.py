"""`catgan inspect`."""

from catgan.cli import printing
from catgan.cli.options import Data, Json, errors_as_json, print_json, reads_data
from catgan.data.reading import Reading


@reads_data
def inspect(data: Data, reading: Reading, json: Json = False) -> None:
    """Show what training would see of DATA, and what would be dropped."""
    from catgan.data import inspection, summary
    from catgan.data.loading import load
    from catgan.evaluation.formats import Table, render

    with errors_as_json(json):
        report = inspection.inspect(load(data, reading))
    if json:
        print_json(report, indent=1)
        return
    if report["files"]:
        print(summary.account_text(report), end="\n\n")
    print(render([Table("", summary.HEADER, summary.category_rows(report))]), end="\n\n")
    print(printing.facts(summary.facts(report)))
    for warning in report["warnings"]:
        print(f"\nNote: {warning}")
