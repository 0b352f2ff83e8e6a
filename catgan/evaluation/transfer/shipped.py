"""Our own models' rewrites of a test, to stand beside the user's system."""

import logging
from dataclasses import replace

from tqdm import tqdm

from catgan.data.corpus import Split, TransferTest
from catgan.data.text.detokenize import as_input
from catgan.errors import Message, Option
from catgan.models.catalogue import Catalogue
from catgan.models.opening import open_transfer
from catgan.models.transfer_model import TransferModel

logger = logging.getLogger(__name__)


def rewritten(model: TransferModel, sources: Split, progress: bool, name: str = "") -> Split:
    """Rewrite every sentence into the other style, just as `catgan transfer` would."""
    rewrites = {}
    for style, rows in sources.items():
        lines = (as_input(row, model.manifest.tokenizer) for row in rows)
        target, label = model.categories[1 - model.style(style)], f"{name} {style}".strip()
        records = tqdm(model.stream(lines, target), label, len(rows), disable=not progress)
        rewrites[style] = [record["tokens"] for record in records]
    return rewrites


def with_shipped(test: TransferTest, pretrained: bool, except_weights: str = "") -> TransferTest:
    """Add the shipped models of the test's styles to its systems.

    One with a pretrained base needs a download and some minutes, so it runs only if asked.
    """
    catalogue, systems = Catalogue(is_owners=False), {}
    styles = {style.casefold() for style in test.sources}
    for name in catalogue.names("transfer"):
        checkpoint, is_slow = catalogue.checkpoints[name], name in catalogue.bases("transfer")
        if set(checkpoint.manifest.categories) != styles:
            continue
        if checkpoint.weights_digest == except_weights:
            continue
        if is_slow and not pretrained:
            logger.warning(Message(f"{name} is left out without ", Option("pretrained"), "."))
        else:
            systems[name] = rewritten(open_transfer(checkpoint), test.sources, is_slow, name)
    return replace(test, systems=systems | test.systems)
