"""`catgan data`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from catgan.cli import printing
from catgan.cli.options import Json, print_json
from catgan.errors import CatGANError

if TYPE_CHECKING:
    from catgan.data.public.manifest import Manifest


def data(
    corpus: Annotated[
        str | None,
        Argument(metavar="CORPUS", help="Leave it out to list the corpora and their terms."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new or empty folder. Default: data/CORPUS.")
    ] = None,
    origin: Annotated[
        str | None,
        Option(
            "--from",
            metavar="FOLDER",
            help="A folder or URL that holds the sources as OWNER/REPO/COMMIT/PATH. "
            "Default: $CATGAN_SOURCES, or else GitHub.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Build a corpus of the shipped models from its public sources, or list the corpora."""
    from catgan.data.public.building import build
    from catgan.data.public.manifest import Manifest, names

    if corpus is None:
        if out or origin:
            raise CatGANError(f"Name the corpus to build. Choose from: {', '.join(names())}.")
        manifests = list(map(Manifest.of, names()))
        if json:
            print_json(list(map(_record, manifests)), indent=1)
        else:
            print(*map(_card, manifests), sep="\n\n")
        return
    manifest = Manifest.of(corpus)
    out = (out or Path("data", manifest.name)).expanduser()
    if not json:
        print(_card(manifest), end="\n\n", flush=True)
    built = build(manifest, out, origin)
    if json:
        print_json({**_record(manifest), "folder": str(out), "built": built}, indent=1)
    else:
        lines = sum(file.lines for file in manifest.files.values())
        print(f"Wrote {lines:,} lines to {out}." if built else f"{out} already holds this corpus.")


def _record(manifest: "Manifest") -> dict[str, object]:
    keys = ("name", "about", "credit", "terms", "url", "download_bytes")
    lines = {name: file.lines for name, file in manifest.files.items()}
    return {**{key: getattr(manifest, key) for key in keys}, "lines": lines}


def _card(manifest: "Manifest") -> str:
    about = f"{manifest.about} The download is {manifest.download_bytes / 1e6:.1f} MB."
    facts = {"Text": about, "Credit": manifest.credit, "Terms": manifest.terms}
    return f"{manifest.name}  {manifest.url}\n{printing.facts(facts)}"
