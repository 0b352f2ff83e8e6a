"""The work of `catgan score`: every figure that needs no weights, for any system's outputs."""

import logging
from pathlib import Path

import pandas as pd

from catgan.data.corpus import digest_of, sentences
from catgan.data.locating import corpus_name
from catgan.data.reading import Reading
from catgan.data.spreadsheet import safe_csv
from catgan.errors import CatGANError, Option
from catgan.evaluation.comparison import REWRITES
from catgan.evaluation.outside import saved
from catgan.evaluation.outside.outputs import Outputs, Rewrites
from catgan.evaluation.outside.system_file import SystemFile
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.references import References
from catgan.evaluation.results import Evaluation
from catgan.evaluation.scoring_data import ScoringData
from catgan.evaluation.transfer.bootstrap import Scorer
from catgan.evaluation.transfer.results import TransferEvaluation, fullest
from catgan.evaluation.transfer.shipped import with_shipped
from catgan.models.catalogue import Catalogue
from catgan.storage.overwriting import OutputFile

logger = logging.getLogger(__name__)


def score(
    path: Path,
    data: str | Path,
    reading: Reading,
    *,
    name: str | None,
    samples: int,
    seed: int,
    split: str,
    measures: Measures | None,
    systems: bool,
    per_sentence: Path | None,
    save: bool,
    force: bool,
) -> saved.System:
    """Score the outputs in `path` on `data`, and write each one's figures to `per_sentence`.

    The encoding of `reading` is that of `path`, and its other options are for `data`.
    """
    name = (name or path.stem).strip()
    file = SystemFile(path.expanduser(), reading.encoding)
    sheet = _checked_sheet(per_sentence, path, data, force) if per_sentence else None
    scored_on = ScoringData(
        data,
        reading,
        split,
        digests=_digests_of_models(data),
        beside_outputs=True,
        keeps_capitals=bool(measures and measures.own_classifier),
    )
    outputs: Outputs | Rewrites
    evaluation: Evaluation | TransferEvaluation
    if _holds_rewrites(file, scored_on):
        outputs, text = file.rewrites_of(scored_on.test), digest_of(scored_on.test.sources)
    else:
        offered = file.samples_of(scored_on.corpus)
        outputs, text = offered.at_most(samples), scored_on.corpus.digest
    if save:
        saved.check_free(name, text, outputs, force)
    if isinstance(outputs, Rewrites):
        evaluation = _score_rewrites(name, outputs, scored_on, seed, measures, systems, sheet)
    else:
        warnings = _count_warnings(outputs, offered.count, samples)
        evaluation = _score_samples(name, outputs, scored_on, seed, measures, warnings, sheet)
    system = saved.System(name=name, text=text, outputs=outputs, evaluation=evaluation)
    if save:
        logger.info("Saved as %s.\n%s", system.save(force), _where_shown(system))
    return system


def _checked_sheet(path: Path, outputs: Path, data: str | Path, force: bool) -> OutputFile:
    """The file for each sentence's figures. Not even `force` lets it replace what is scored."""
    path, outputs = path.expanduser(), outputs.expanduser().resolve()
    if path.suffix.lower() != ".csv":
        raise CatGANError(Option("per_sentence"), " writes CSV, so give a name that ends in .csv.")
    if path.resolve() in (outputs, Path(data).expanduser().resolve()):
        raise CatGANError(f"{path} is being scored. Choose another ", Option("per_sentence"), ".")
    sheet = OutputFile(path, f"score {outputs} {data}", force)
    sheet.check()
    return sheet


def _write(sheet: OutputFile, tables: list[pd.DataFrame]) -> None:
    table = pd.concat(tables)
    sheet.write(safe_csv(table).encode())
    logger.info("Wrote %s rows to %s", f"{len(table):,}", sheet.path)


def _digests_of_models(data: str | Path) -> set[str]:
    """The digests of the training text of the models that are named after `data`."""
    manifests = (checkpoint.manifest for checkpoint in Catalogue().checkpoints.values())
    name = corpus_name(Path(data))
    return {manifest.corpus_digest for manifest in manifests if manifest.corpus == name}


def _holds_rewrites(file: SystemFile, data: ScoringData) -> bool:
    """Whether to score the file as rewrites. In doubt, only if it cannot be scored as samples."""
    if len(file.kinds) == 1:
        return REWRITES in file.kinds
    if not data.has_training_text:
        return True
    return not file.has_categories and len(data.corpus.categories) == 2


def _count_warnings(outputs: Outputs, offered: int, usual: int) -> list[str]:
    if outputs.count < offered:
        return [f"The first {outputs.count:,} of {offered:,} are scored. -n takes more."]
    if outputs.count < usual - len(outputs.sentences[0]):
        return [
            f"Distinct-4 and Self-BLEU flatter {outputs.count:,} samples beside the usual "
            f"{usual:,}. catgan compare draws as many from a model."
        ]
    return []


def _score_samples(
    name: str,
    outputs: Outputs,
    data: ScoringData,
    seed: int,
    measures: Measures | None,
    warnings: list[str],
    sheet: OutputFile | None,
) -> Evaluation:
    per_category = outputs.count // len(data.corpus.categories)
    references = References(data.corpus, data.split, per_category, seed, None, measures)
    drawn = [list(by_category.values()) for by_category in outputs.sentences]
    sweep = [
        references.result(groups, temperature, {})
        for groups, temperature in zip(drawn, outputs.temperatures, strict=True)
    ]
    if sheet:
        tables = [
            references.per_sentence(groups).assign(model=name, temperature=temperature)
            for groups, temperature in zip(drawn, outputs.temperatures, strict=True)
        ]
        _write(sheet, tables)
    return references.evaluation(sweep, drawn, warnings, data.corpus.max_length)


def _score_rewrites(
    name: str,
    rewrites: Rewrites,
    data: ScoringData,
    seed: int,
    measures: Measures | None,
    systems: bool,
    sheet: OutputFile | None,
) -> TransferEvaluation:
    """Score on as many of the test's sentences as were rewritten."""
    part = data.test.only(rewrites.places)
    count, total = len(sentences(part.sources)), len(sentences(data.test.sources))
    if count < total:
        logger.warning(
            "The file rewrites %d of the %d sentences, and is scored on those.", count, total
        )
    if systems:
        part = with_shipped(part, bool(measures))
    scorer = Scorer(part, data.judge(), measures, seed)
    ours, others = rewrites.at(rewrites.places), scorer.other_systems() if systems else {}
    evaluation = scorer.evaluation(ours, systems)
    if sheet:
        outputs = {saved.distinct_name(name, others): ours, **others}
        _write(sheet, [scorer.per_sentence(*system) for system in outputs.items()])
    return evaluation


def _where_shown(system: saved.System) -> str:
    """Say which tab shows a saved system. It appears only beside models of the same text."""
    catalogue = Catalogue()
    if isinstance(system.evaluation, Evaluation):
        generators = (catalogue.checkpoints[name] for name in catalogue.names())
        if any(model.manifest.corpus_digest == system.text for model in generators):
            return "It is on the page's Compare tab."
    else:
        shown = (fullest(catalogue.checkpoints[name]) for name in catalogue.names("transfer"))
        if any(result and result.conditions.sources_digest == system.text for result in shown):
            return "It is on the page's Transfer tab."
    return "No model was measured on just this text, so it is not on the page."
