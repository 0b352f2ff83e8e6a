"""The shipped models' rewrites of a test, so that `--systems` need not wait for them.

A model's rewrites of a standard test are kept beside it. Each is a list of edits under a hash of
its source, so the file holds none of the test's text. After training a model again, write it with

    python -m catgan.evaluation.transfer.shipped yelp/rewrite corpus:yelp-transfer
"""

import logging
import sys
from dataclasses import replace
from difflib import SequenceMatcher

from tqdm import tqdm

from catgan.data.corpus import Sentence, Split, TransferTest, digest_of
from catgan.data.loading import load_transfer_test
from catgan.data.text.detokenize import as_input
from catgan.models.catalogue import Catalogue
from catgan.models.opening import open_transfer
from catgan.models.transfer_model import TransferModel
from catgan.settings import settings
from catgan.storage import files
from catgan.storage.checkpoint import Checkpoint
from catgan.storage.finding import find

FILE, FORMAT, VERSION = "rewrites.json", "catgan-rewrites", 1
Edit = tuple[int, int, list[str]]
"""The start and the end of a span of the source, and the tokens that replace it."""
logger = logging.getLogger(__name__)


@settings
class KeptRewrites:
    weights: str
    """The digest of the weights that wrote them."""
    edits: dict[str, list[Edit]]
    """By the hash of a source and its style."""


def rewritten(model: TransferModel, sources: Split, progress: bool) -> Split:
    """Rewrite every sentence into the other style, just as `catgan transfer` would."""
    rewrites = {}
    for style, rows in sources.items():
        lines = (as_input(row, model.manifest.tokenizer) for row in rows)
        target = model.categories[1 - model.style(style)]
        records = tqdm(model.stream(lines, target), style, len(rows), disable=not progress)
        rewrites[style] = [record["tokens"] for record in records]
    return rewrites


def with_shipped(test: TransferTest, except_weights: str = "") -> TransferTest:
    """Add the shipped models of the test's styles to its systems.

    A small model rewrites any other test on the spot. One with a pretrained base is left out.
    """
    catalogue, systems = Catalogue(is_owners=False), {}
    styles = {style.casefold() for style in test.sources}
    for name in catalogue.names("transfer"):
        checkpoint = catalogue.checkpoints[name]
        if set(checkpoint.manifest.categories) != styles:
            continue
        if checkpoint.weights_digest == except_weights:
            continue
        if rewrites := kept(checkpoint, test.sources):
            systems[name] = rewrites
        elif name in catalogue.bases("transfer"):
            logger.warning("%s is slow on new text, so it is left out. compare runs it.", name)
        else:
            systems[name] = rewritten(open_transfer(checkpoint), test.sources, progress=False)
    return replace(test, systems=systems | test.systems)


def kept(checkpoint: Checkpoint, sources: Split) -> Split | None:
    """The model's kept rewrites, if its present weights have rewritten all these sentences."""
    edits = _kept_edits(checkpoint)
    if any(_key(style, row) not in edits for style, rows in sources.items() for row in rows):
        return None
    return {
        style: [_edited(row, edits[_key(style, row)]) for row in rows]
        for style, rows in sources.items()
    }


def keep(checkpoint: Checkpoint, sources: Split, rewrites: Split) -> None:
    """Add these rewrites to those that are kept with the model."""
    edits = _kept_edits(checkpoint) | {
        _key(style, source): _edits(source, rewrite)
        for style in sources
        for source, rewrite in zip(sources[style], rewrites[style], strict=True)
    }
    record = KeptRewrites(weights=checkpoint.weights_digest, edits=edits)
    files.write_record(checkpoint.folder / FILE, FORMAT, VERSION, record, indent=None)


def _kept_edits(checkpoint: Checkpoint) -> dict[str, list[Edit]]:
    if not (path := checkpoint.folder / FILE).exists():
        return {}
    record = files.read_record(path, FORMAT, VERSION, KeptRewrites)
    return record.edits if record.weights == checkpoint.weights_digest else {}


def _key(style: str, source: Sentence) -> str:
    return digest_of({style.casefold(): [source]})


def _edits(source: Sentence, rewrite: Sentence) -> list[Edit]:
    steps = SequenceMatcher(None, source, rewrite, autojunk=False).get_opcodes()
    return [(start, end, rewrite[i:j]) for kind, start, end, i, j in steps if kind != "equal"]


def _edited(source: Sentence, edits: list[Edit]) -> Sentence:
    rewrite = list(source)
    for start, end, tokens in reversed(edits):
        rewrite[start:end] = tokens
    return rewrite


def _keep_test(model_name: str, data: str) -> None:
    """Rewrite those of the test's sentences that are not kept yet."""
    model = open_transfer(find(model_name))
    edits = _kept_edits(model.checkpoint)
    missing = {
        style: [row for row in rows if _key(style, row) not in edits]
        for style, rows in load_transfer_test(data).sources.items()
    }
    keep(model.checkpoint, missing, rewritten(model, missing, progress=True))


if __name__ == "__main__":
    _keep_test(*sys.argv[1:])
