"""`catgan inspect`."""

from catgan.cli import printing
from catgan.cli.options import Data, Json, print_json, reads_data
from catgan.data.reading import Reading
from catgan.errors import CatGANError


@reads_data
def inspect(data: Data, reading: Reading, json: Json = False) -> None:
    """Show what training would see of DATA, and what would be dropped."""
    from catgan.data import inspection, summary
    from catgan.data.loading import load
    from catgan.data.tables import ColumnError

    try:
        found = inspection.inspect(load(data, reading))
    except (CatGANError, OSError) as error:
        if json:
            columns = error.columns if isinstance(error, ColumnError) else []
            print_json({"error": str(error), "columns": {"all": columns}})
        raise
    if json:
        print_json(found, indent=1)
        return
    if found["files"]:
        print(summary.account_text(found), end="\n\n")
    print(printing.table(summary.HEADER, summary.category_rows(found)), end="\n\n")
    print(printing.facts(summary.facts(found)))
    for warning in found["warnings"]:
        print(f"\nNote: {warning}")
