"""The work of `catgan compare`: models, files of outputs and saved systems against controls."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from catgan.data.corpus import digest_of
from catgan.data.reading import Reading
from catgan.errors import CatGANError
from catgan.evaluation import equal_diversity
from catgan.evaluation.comparison import Comparison
from catgan.evaluation.equal_diversity import choose_rule
from catgan.evaluation.outside import saved
from catgan.evaluation.outside.outputs import Outputs, Rewrites
from catgan.evaluation.outside.system_file import SystemFile
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.report import describe_measures
from catgan.evaluation.scoring_data import ScoringData
from catgan.evaluation.transfer import scoring
from catgan.models.decoding.truncation import Truncation
from catgan.models.opening import open_model
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import TransferModel
from catgan.storage.finding import find

_Model = TextGenerator | TransferModel
_Saved = dict[str, saved.System]
"""The saved systems of one name, by the digest of the text that each was scored on."""
_System = _Model | SystemFile | _Saved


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
    pretrained: bool,
    classifier: str | None,
    truncation: Truncation,
    best_rule: bool,
    device: str,
) -> Comparison:
    """Compare samples at equal diversity, or rewrites sentence by sentence.

    `truncation` and `best_rule` each add a row for every control that is a generator. If there
    are files of outputs, the encoding of `reading` is theirs alone.
    """
    measures = Measures.requested(pretrained, classifier)
    # The controls lead, so that one more model changes neither the judge nor the tokens.
    systems = {name: _open(name, reading.encoding, device) for name in (*controls, *models)}
    first_model = next((system for system in systems.values() if isinstance(system, _Model)), None)
    has_files = any(isinstance(system, SystemFile) for system in systems.values())
    tokenizer = first_model.manifest.tokenizer if first_model else None
    digests = [first_model.manifest.corpus_digest] if first_model else []
    digests += [
        digest for system in systems.values() if isinstance(system, dict) for digest in system
    ]
    scored_on = ScoringData(data, reading, split, tokenizer, digests, has_files, bool(classifier))

    def sides(digest: str, read: Callable[[SystemFile], object]) -> list[dict[str, Any]]:
        """The models and then the controls, with outputs in place of files and saved systems."""
        return [
            {name: _model_or_outputs(name, systems[name], digest, read) for name in side}
            for side in (models, controls)
        ]

    if _are_rewrites(list(systems.values())):
        test = scored_on.test
        if all(isinstance(system, TransferModel) for system in systems.values()):
            test = test.at_most(samples, seed)
        ours, theirs = sides(digest_of(test.sources), lambda file: file.rewrites_of(test))
        judge = (first_model and first_model.checkpoint.judge) or scored_on.judge()
        return scoring.compare(ours, theirs, test, judge, seed, measures)

    corpus = scored_on.corpus
    ours, theirs = sides(corpus.digest, lambda file: file.samples_of(corpus))
    outputs = next((each for each in (ours | theirs).values() if isinstance(each, Outputs)), None)
    truncations = {}
    for name, control in list(theirs.items()):
        if isinstance(control, TextGenerator):
            best = [choose_rule(control, corpus, samples, seed, outputs)] if best_rule else []
            for rule in (truncation, *best):
                if rule.rules:
                    theirs[f"{name}, {rule}"], truncations[f"{name}, {rule}"] = control, rule
    comparison = equal_diversity.compare(
        ours, theirs, corpus, draws, samples, seed, split, truncations, measures, progress=True
    )
    if not measures:
        return comparison
    return replace(
        comparison,
        conditions=comparison.conditions | {"classifier": measures.own_classifier},
        description=f"{comparison.description} {describe_measures(measures.own_classifier)}",
    )


def _open(name: str, encoding: str, device: str) -> _System:
    path = Path(name).expanduser()
    if path.is_file():
        return SystemFile(path, encoding)
    try:
        checkpoint = find(name)
    except CatGANError as error:
        if systems := saved.named(name):
            return systems
        if any(path.glob("*.txt")):
            return SystemFile(path, encoding)
        raise CatGANError(
            error.message, " Nor is it a file, or a name saved by catgan score."
        ) from None
    return open_model(checkpoint, device)


def _are_rewrites(systems: Sequence[_System]) -> bool:
    """A saved name, or a file of plain lines, may be of either kind. The others then settle it."""
    kinds = set.intersection(*map(_possible_kinds, systems))
    if not kinds:
        raise CatGANError("Samples and rewrites cannot be compared with each other.")
    if len(kinds) == 1:
        return "rewrites" in kinds
    return not any(isinstance(system, SystemFile) and system.has_categories for system in systems)


def _possible_kinds(system: _System) -> set[str]:
    if isinstance(system, SystemFile):
        possible = {"samples": system.may_be_samples, "rewrites": system.may_be_rewrites}
        return {kind for kind in possible if possible[kind]}
    parts = [entry.outputs for entry in system.values()] if isinstance(system, dict) else [system]
    return {
        "rewrites" if isinstance(part, Rewrites | TransferModel) else "samples" for part in parts
    }


def _model_or_outputs(
    name: str, system: _System, digest: str, read: Callable[[SystemFile], object]
) -> object:
    if isinstance(system, SystemFile):
        return read(system)
    if not isinstance(system, dict):
        return system
    if digest not in system:
        raise CatGANError(f"{name} was scored on other text. Give its file instead.")
    return system[digest].outputs
