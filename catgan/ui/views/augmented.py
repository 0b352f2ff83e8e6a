"""How far `catgan augment` has come, and then what it made."""

import pandas as pd
from markupsafe import Markup

from catgan.augmenting.job import AugmentJob
from catgan.augmenting.report import accuracy_table, headline
from catgan.data.spreadsheet import unguarded
from catgan.errors import Message
from catgan.ui.views import markup, training
from catgan.ui.views.markup import parts

_HTML = markup.macros("train")
_SHOWN, _CATEGORIES = 2, 10


def status(job: AugmentJob) -> str:
    if (record := job.record) is None:
        return str(_HTML.writing(*job.progress()))
    if "error" in record:
        return training.notice(Message.from_json(record["error_parts"]))
    shown = [parts.notice(warning) for warning in record["warnings"]]
    if usefulness := record["usefulness"]:
        accuracies = accuracy_table(usefulness)
        shown += [
            parts.finding(usefulness["verdict"]),
            parts.table(accuracies.header, accuracies.rows),
            parts.note(accuracies.note),
        ]
    shown.append(parts.note(headline(record)))
    if job.out.is_file():
        table = pd.read_csv(job.out, dtype=str, keep_default_na=False).map(unguarded)
        first = table.groupby("label").head(_SHOWN).head(_SHOWN * _CATEGORIES)
        shown += [
            parts.actions([_HTML.download(job.out.read_text(encoding="utf-8"), job.out.name)]),
            parts.note(f"They are also saved as {job.out}. These are the first of each category."),
            _HTML.rows(["Category", "New sentence"], first[["label", "text"]].to_numpy().tolist()),
        ]
    return str(Markup().join(shown))
