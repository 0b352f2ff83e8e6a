"""An autoencoder that was trained on a puzzle. It reads a line whole, as its tokens stand."""

from collections.abc import Iterator, Sequence

import torch

from catgan.data.puzzles import Puzzle
from catgan.models.transfer_model import AutoencoderModel, Transfer
from catgan.settings import parse
from catgan.storage.checkpoint import MANIFEST, Checkpoint
from catgan.storage.files import reading

_BATCH = 256


class PuzzleModel(AutoencoderModel):
    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        super().__init__(checkpoint, device)
        with reading(checkpoint.folder / MANIFEST):
            self.puzzle = parse(Puzzle, self.manifest.training["puzzle"])

    def tokens(self, line: str) -> list[str]:
        """Scrambled text is no sentence, so a token that stands alone is taken as it is."""
        split = self.manifest.tokenizer.tokenize
        tokens = (
            t for word in line.split() for t in ([word] if word in self.vocabulary else split(word))
        )
        return [self.vocabulary.spelling(token) or token for token in tokens]

    def solve(self, rows: Sequence[Sequence[str]], target: int = 0) -> list[list[str]]:
        """Each scrambled sentence as plain text; or, with a `target` of 1, the other way."""
        solved = []
        for start in range(0, len(rows), _BATCH):
            block = [self.vocabulary.encode(row) for row in rows[start : start + _BATCH]]
            z = self.content(block, [1 - target] * len(block))
            styles = torch.full((len(z),), target, device=z.device)
            solved += self.network.decode(z, styles, self.manifest.max_length).tolist()
        return list(map(self.vocabulary.decode, solved))

    def _transfer_batch(
        self, lines: list[str], target: int, source: int | None
    ) -> Iterator[Transfer]:
        rows, limit = list(map(self.tokens, lines)), self.manifest.max_length
        fit = [0 < len(row) <= limit and source != target for row in rows]
        solved = iter(self.solve([r for r, ok in zip(rows, fit, strict=True) if ok], target))
        for line, row, ok in zip(lines, rows, fit, strict=True):
            tokens, notes = next(solved) if ok else row, []
            if len(row) > limit:
                notes.append(f"The model reads at most {limit} tokens, so this is unchanged.")
            if unknown := [f"“{t}”" for t in dict.fromkeys(row) if t not in self.vocabulary]:
                notes.append(f"The model does not know {', '.join(unknown)}.")
            yield Transfer(source=line, text=" ".join(tokens), tokens=tokens, notes=notes)
