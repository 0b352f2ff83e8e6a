"""How far `catgan augment` has come, and then what it made."""

import pandas as pd
from markupsafe import Markup

from catgan.augmenting.job import AugmentJob
from catgan.augmenting.report import headline, tables
from catgan.data.spreadsheet import unguarded
from catgan.errors import Message
from catgan.ui.views import markup, training
from catgan.ui.views.markup import parts

_HTML = markup.macros("train")
_SHOWN, _CATEGORIES = 2, 10


def status(job: AugmentJob) -> Markup:
    if (record := job.record) is None:
        if "candidates" in job.files:
            return parts.note("Filtering and testing…")
        return _progress(*job.progress())
    if "error" in record:
        return training.notice(Message.from_json(record["error_parts"]))
    blocks = [parts.notice(warning) for warning in record["warnings"]]
    if usefulness := record["usefulness"]:
        overall, by_category = tables(record)
        blocks += [
            parts.finding(usefulness["verdict"]),
            markup.results_table(overall),
            parts.note(overall.note),
            parts.folded(by_category.title, markup.results_table(by_category)),
        ]
    blocks.append(parts.note(headline(record)))
    if job.out.is_file() and job.details.is_file():
        details = pd.read_csv(job.details, dtype=str, keep_default_na=False).map(unguarded)
        links = [parts.csv_link(details, job.details.name, "Download every row with its reason")]
        if (kept := details[details["reason"] == ""]).empty:
            return Markup().join([*blocks, parts.actions(links)])
        first = kept.groupby("label").head(_SHOWN).head(_SHOWN * _CATEGORIES)
        new_rows = job.out.read_text(encoding="utf-8")
        links.insert(0, parts.download(new_rows, job.out.name, "Download the new rows"))
        blocks += [
            parts.actions(links),
            parts.note(f"They are also saved as {job.out}. These are the first of each category."),
            _HTML.rows(["Category", "New sentence"], first[["label", "text"]].to_numpy().tolist()),
        ]
    return Markup().join(blocks)


def _progress(done: int, total: int) -> Markup:
    if not total:
        return parts.progress("Getting ready…")
    text = "Testing the new sentences…" if done == total else f"Kept {done} of {total} so far."
    return parts.progress(text, done, total)
