"""The work of `catgan compare`: models, files of outputs and saved systems against controls."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from catgan.data.reading import Reading
from catgan.errors import CatGANError
from catgan.evaluation import equal_diversity
from catgan.evaluation.comparison import REWRITES, SAMPLES, Comparison
from catgan.evaluation.equal_diversity import choose_rule
from catgan.evaluation.outside.saved import Saved
from catgan.evaluation.outside.system_file import SystemFile
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.scoring_data import ScoringData
from catgan.evaluation.transfer import scoring
from catgan.models.decoding.truncation import Truncation
from catgan.models.opening import open_model
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import TransferModel
from catgan.storage.finding import find

_Model = TextGenerator | TransferModel
_Outside = SystemFile | Saved


def compare(
    data: str | Path,
    reading: Reading,
    models: Sequence[str],
    controls: Sequence[str],
    *,
    draws: int,
    samples: int,
    seed: int,
    split: str,
    measures: Measures | None,
    truncation: Truncation,
    best_rule: bool,
    device: str,
) -> Comparison:
    """Compare samples at equal diversity, or rewrites sentence by sentence.

    `truncation` and `best_rule` each add a row for every control that is a generator. If there
    are files of outputs, the encoding of `reading` is theirs alone.
    """
    # The controls lead, so that one more model changes neither the judge nor the tokens.
    systems = {name: _open(name, reading.encoding, device) for name in (*controls, *models)}
    kind = _common_kind(list(systems.values()))
    outside = {name: each for name, each in systems.items() if isinstance(each, _Outside)}
    first = next((each for each in systems.values() if isinstance(each, _Model)), None)
    digests = [first.manifest.corpus_digest] if first else []
    for system in outside.values():
        if isinstance(system, Saved):
            digests += system.by_text
    scored_on = ScoringData(
        data,
        reading,
        split,
        tokenizer=first.manifest.tokenizer if first else None,
        digests=digests,
        beside_outputs=any(isinstance(system, SystemFile) for system in systems.values()),
        keeps_capitals=bool(measures and measures.own_classifier),
    )

    def sides(outputs: Mapping[str, object]) -> list[dict[str, Any]]:
        """The models and then the controls, with outputs in place of files and saved systems."""
        return [
            {name: outputs.get(name, systems[name]) for name in side} for side in (models, controls)
        ]

    if kind == REWRITES:
        test = scored_on.test if outside else scored_on.test.at_most(samples, seed)
        ours, theirs = sides({name: system.rewrites_of(test) for name, system in outside.items()})
        judge = (first and first.checkpoint.judge) or scored_on.judge()
        return scoring.compare(ours, theirs, test, judge, seed, measures)

    corpus = scored_on.corpus
    outputs = {name: system.samples_of(corpus) for name, system in outside.items()}
    (ours, theirs), against, truncations = sides(outputs), next(iter(outputs.values()), None), {}
    for name, control in list(theirs.items()):
        if isinstance(control, TextGenerator):
            best = [choose_rule(control, corpus, samples, seed, against)] if best_rule else []
            for rule in (truncation, *best):
                if rule.rules:
                    theirs[f"{name}, {rule}"], truncations[f"{name}, {rule}"] = control, rule
    return equal_diversity.compare(
        ours, theirs, corpus, draws, samples, seed, split, truncations, measures, progress=True
    )


def _open(name: str, encoding: str, device: str) -> _Model | _Outside:
    path = Path(name).expanduser()
    if path.is_file():
        return SystemFile(path, encoding)
    try:
        checkpoint = find(name)
    except CatGANError as error:
        if (saved := Saved(name)).by_text:
            return saved
        if any(path.glob("*.txt")):
            return SystemFile(path, encoding)
        raise CatGANError(
            error.message, " Nor is it a file, or a name saved by catgan score."
        ) from None
    return open_model(checkpoint, device)


def _common_kind(systems: Sequence[_Model | _Outside]) -> str:
    """Whether all are `SAMPLES` or `REWRITES`. A saved name or plain lines may be either."""
    kinds = {SAMPLES, REWRITES}
    for system in systems:
        if isinstance(system, _Outside):
            kinds &= system.kinds
        else:
            kinds &= {SAMPLES if isinstance(system, TextGenerator) else REWRITES}
    if not kinds:
        raise CatGANError("Samples and rewrites cannot be compared with each other.")
    if len(kinds) == 1:
        return kinds.pop()
    has_categories = any(isinstance(each, SystemFile) and each.has_categories for each in systems)
    return SAMPLES if has_categories else REWRITES
