"""Who did what in a study, for the owner who pays them."""

import re
from typing import Any

from catgan.errors import CatGANError
from catgan.study.design import Study
from catgan.study.progress import Progress, everyone, rater_id
from catgan.study.registry import Registry
from catgan.study.store import Record, Store

Round = dict[str, Any]


def _summary(progress: Progress, dealt: Record) -> Round:
    keys, out = dealt.body["items"], progress.exclusion()
    given = [progress.answers[key] for key in keys if key in progress.answers]
    return {
        "study": dealt.study,
        "rater": dealt.rater,
        "participant": dealt.body["participant"],
        "code": dealt.body["code"],
        "complete": len(given) == len(keys),
        "rated": sum(bool(answer.body["scores"]) for answer in given),
        "skipped": sum(not answer.body["scores"] for answer in given),
        "seconds": round(max((answer.at for answer in given), default=dealt.at) - dealt.at),
        "browsers": len({answer.body.get("browser") for answer in given}),
        "excluded": out.reason if out and not out.items.isdisjoint(keys) else None,
    }


def rounds(study: Study, store: Store) -> list[Round]:
    return [_summary(one, dealt) for one in everyone(study, store) for dealt in one.rounds]


def _code(typed: str) -> str:
    return re.sub(r"[\s-]", "", typed).upper()


def verify(registry: Registry, code: str) -> Round:
    """What the rater who was given this completion code did in that round."""
    store, wanted = registry.store, _code(code)
    dealt = next((r for r in store.records("round") if r.body["code"] == wanted), None)
    if dealt:
        records = store.of_rater(dealt.study, dealt.rater)
        return _summary(Progress.of(registry.get(dealt.study), dealt.rater, records), dealt)
    for state in store.records("state"):
        if wanted and _code(state.body.get("completion_code", "")) == wanted:
            raise CatGANError(
                "Everyone who finishes gets that code. To see who did, run: "
                f"catgan study raters {state.study}"
            )
    raise CatGANError(f"No round has the completion code {code[:40]!r}.")


def find(study: Study, store: Store, who: str) -> Progress:
    """By participant id, rater id or completion code. A forgotten rater is found, and empty."""
    coded = (r.rater for r in store.records("round", study.id) if r.body["code"] == _code(who))
    for rater in (rater_id(study, who.strip()), who.strip(), *coded):
        if records := store.of_rater(study.id, rater):
            return Progress.of(study, rater, records)
    raise CatGANError(
        f"{study.id} has no rater with the participant id, rater id or completion code "
        f"{who[:64]!r}. To list them, run: catgan study raters {study.id}"
    )
