"""Cross-alignment's maps, read back from a run's log."""

from typing import Any

from catgan.storage.checkpoint import Checkpoint

ALIGNMENT = "alignment"
"""The key, in a check of cross-alignment, of the map of what its discriminators are shown."""


def alignment_maps(checkpoint: Checkpoint) -> list[dict[str, Any]]:
    """The maps from before cross-alignment and of the final weights, or none if one is missing."""
    maps = [entry[ALIGNMENT] for entry in checkpoint.log() if ALIGNMENT in entry and entry["kept"]]
    return [maps[0], maps[-1]] if len(maps) > 1 else []
