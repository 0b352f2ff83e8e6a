"""`catgan experiment`."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from catgan.cli.options import Changes, Device, Force, Json, changed, print_json
from catgan.errors import CatGANError

if TYPE_CHECKING:
    from catgan.evaluation.papers.results import Results


def experiment(
    names: Annotated[
        list[str] | None,
        Argument(metavar="NAME...", help="One or more, or all. With none, they are listed."),
    ] = None,
    data: Annotated[Path, Option(help="The folder of corpora, such as mr/.")] = Path("data"),
    corpus: Annotated[
        str, Option(help="For decipherment and word order: a corpus in that folder, or any DATA.")
    ] = "yelp",
    out: Annotated[Path, Option(help="For the runs and the results.")] = Path("runs/experiments"),
    results: Annotated[Path | None, Option(help="Default: OUT/results.")] = None,
    seeds: Annotated[int, Option(help="Runs of each system.")] = 6,
    as_shipped: Annotated[
        bool, Option("--as-shipped", help="As many seeds as the shipped results have.")
    ] = False,
    preset: Annotated[str, Option(help="compact, or paper for the published sizes.")] = "compact",
    changes: Changes = None,
    retrain: Annotated[
        bool, Option("--retrain", help="Train even the runs that a shipped model has made.")
    ] = False,
    workers: Annotated[
        int | None, Option(min=1, max=1024, help="Local processes. Default: one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(help="A Dask scheduler's address, such as tcp://127.0.0.1:8786.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate the time.")] = False,
    force: Force = False,
    json: Json = False,
    device: Device = "auto",
) -> None:
    """Reproduce a table or figure of either paper. Run it again to go on where it stopped."""
    from catgan.device import choose_device, tune_process
    from catgan.evaluation.formats import Table, render
    from catgan.evaluation.papers import report
    from catgan.experiments import papers
    from catgan.experiments.runner import Campaign
    from catgan.experiments.workers import Cluster, Processes

    if not names:
        listed = [[choice.name, choice.title] for choice in papers.choices()]
        if json:
            print_json([{"name": name, "title": title} for name, title in listed])
        else:
            print(render([Table("", ["name", "what it compares"], listed)]))
        return
    tune_process(1)
    if not scheduler:
        choose_device(device)  # Or each run would fail by itself, and be retried in vain.
    chosen, count = papers.named(names, corpus), None if as_shipped else seeds
    folders = (out.expanduser(), data.expanduser())
    campaign = Campaign(chosen, *folders, count, preset, changed(changes), retrain, device)
    destination = (results or out / "results").expanduser()
    if not dry_run:
        campaign.checked_outputs(destination, force)
    pool = Cluster(scheduler) if scheduler else Processes(workers or os.cpu_count() or 1)
    with closing(pool):
        print(campaign.forecast(pool.count), file=sys.stdout if dry_run else sys.stderr, flush=True)
        if dry_run:
            return
        try:
            campaign.perform(pool)
        except KeyboardInterrupt:
            print("Stopped. Run the same command again to go on.", file=sys.stderr)
            raise Exit(130) from None
    all_results = campaign.save(destination, force)
    if json:
        print_json(list(map(_as_json, all_results)), indent=1)
    else:
        print("\n\n".join(map(report.text, all_results)))
    print(f"The results are in {destination}.", file=sys.stderr)
    if campaign.failures:
        raise CatGANError(
            f"{len(campaign.failures)} run(s) failed, and are left out of the means. "
            "Run the same command again to retry them."
        )


def _as_json(results: "Results") -> dict[str, Any]:
    from catgan.evaluation.papers.claims import findings

    return {
        "name": results.name,
        "figures": results.summary().replace(float("nan"), None).to_dict("records"),
        "claims": [
            {"claim": claim.text, "verdict": verdict, "evidence": evidence}
            for claim, verdict, evidence in findings(results)
        ],
    }
