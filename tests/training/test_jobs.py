"""The page's background jobs, mostly with short scripts in place of the commands."""

import json
import sys
import time

import pytest

from catgan.augmenting.job import AugmentJob
from catgan.cli import main
from catgan.errors import CatGANError, Message, Option
from catgan.training import process
from catgan.training.jobs import Jobs
from catgan.ui.views import training
from tests import toy

SLEEP = "import time; time.sleep(60)"


@pytest.fixture
def scripts(home, monkeypatch):
    """Each job runs the next script in this list, or an empty one, with its command's arguments."""
    waiting = []

    def command_line(*arguments):
        return [sys.executable, "-c", waiting.pop(0) if waiting else "", *map(str, arguments)]

    monkeypatch.setattr(process, "command_line", command_line)
    return waiting


def file(path, text="text,label"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def trained_on(path, *flags):
    jobs = Jobs()
    name = jobs.start(path, "mle", flags)
    while jobs.running:
        time.sleep(0.01)
    return name


@pytest.mark.parametrize(
    ("script", "state", "after_resuming"),
    [
        ("print('Error: all is well')", "finished", "finished"),
        ("print('Open it in the page'); raise SystemExit(9)", "failed", "stopped"),
    ],
)
def test_a_runs_state_is_its_exit_code_and_outlasts_an_idle_resume(
    scripts, tmp_path, script, state, after_resuming
):
    scripts += [script, SLEEP]
    jobs, name = Jobs(), trained_on(file(tmp_path / "a.b.csv.gz"))
    assert (jobs.folder(name) / "text/a-b.csv.gz").exists()
    assert jobs.status(name)[0] == state
    jobs.resume(name)
    assert jobs.status(name)[0] == "running"
    jobs.stop()
    assert jobs.status(name)[0] == after_resuming


def test_warnings_keep_their_options_over_a_restart(scripts, tmp_path):
    parts = [["Raise ", {"name": "minutes", "value": None}, "."], ["Add rows."]]
    scripts.append(f"print({json.dumps({'warning_parts': parts})!r})")
    state, message = Jobs().status(trained_on(file(tmp_path / "a.csv")))
    assert (state, str(message)) == ("finished", "Raise --minutes. Add rows.")
    assert message.options == [Option("minutes")]


@pytest.mark.parametrize("stem", ["yelp", "Yelp"])
def test_a_file_with_a_shipped_corpus_name_gets_a_free_one(scripts, tmp_path, stem):
    name = trained_on(file(tmp_path / f"{stem}.csv"))
    assert name == f"my-{stem}/mle"
    assert (Jobs().folder(name) / f"text/my-{stem}.csv").exists()  # The model is named after it.


def test_a_run_of_the_same_name_replaces_nothing(scripts, home, tmp_path):
    from_a_command = file(home / "models/a/mle/model.json", "mine")
    names = [trained_on(file(tmp_path / "a.csv", text)) for text in ("first", "second")]
    assert names == ["a-2/mle", "a-3/mle"]
    assert [(Jobs().folder(n) / "text/a.csv").read_text() for n in names] == ["first", "second"]
    assert from_a_command.read_text() == "mine"


def test_removing_deletes_only_that_run_and_never_a_running_one(scripts, home, tmp_path):
    scripts.append(SLEEP)
    kept = [file(tmp_path / "a.csv"), file(home / "models/a/catgan/model.json")]
    jobs = Jobs()
    name = jobs.start(kept[0], "mle", [])
    with pytest.raises(CatGANError, match="still training"):
        jobs.remove(name)
    jobs.stop()
    for not_a_run in ("a/catgan", "a", ""):
        with pytest.raises(CatGANError, match="Unknown run"):
            jobs.remove(not_a_run)
    jobs.remove(name)
    assert not (home / "models/a/mle").exists()
    assert all(path.exists() for path in kept)


def test_new_rows_replace_no_earlier_file(scripts, home, tmp_path):
    scripts.append("import sys; open(sys.argv[sys.argv.index('--out') + 1], 'w').write('new')")
    earlier = file(home / "augmented/a-new.csv", "edited")
    AugmentJob(file(tmp_path / "a.csv"), []).join()
    assert earlier.read_text() == "edited"
    assert (home / "augmented/a-new-2.csv").read_text() == "new"


def test_augmenting_reports_its_progress_and_can_be_stopped(scripts, tmp_path):
    bars = "(bar := tqdm(desc='Writing', total=8)).update(3); bar.refresh(); tqdm(desc='Loading')"
    scripts.append(f"from tqdm import tqdm; {bars}; {SLEEP}")
    job = AugmentJob(file(tmp_path / "a.csv"), [])
    while job.is_alive() and b"Loading" not in job.output.read_bytes():
        time.sleep(0.01)
    assert job.progress() == (3, 8)
    job.stop()
    assert job.record["error"] == "It was stopped."
    assert not job.output.parent.exists()


def test_the_page_explains_too_few_minutes(home, corpus, tmp_path):
    rows = [f"{' '.join(row)},{name}" for name, rows in corpus.train.items() for row in rows]
    table = file(tmp_path / "a.csv", "\n".join(["text,label", *rows]))
    name = trained_on(table, *toy.flags(toy.GENERATOR), "--minutes=0.001", "--no-evaluate")
    shown = training.status(*Jobs().status(name))
    assert "Finished. 0.06 s is too little" in shown
    assert "Raise “Minutes, at most” to" in shown


@pytest.mark.parametrize("command", [["inspect"], ["train"], ["augment", "--out", "new.csv"]])
def test_each_command_prints_its_refusal_in_parts(home, tmp_path, capsys, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    table = file(tmp_path / "a.csv", "text,label\nFine.,a\n")
    with pytest.raises(SystemExit):
        main([*command, str(table), "--text-column", "words", "--json"])
    record = json.loads(capsys.readouterr().out)
    message = Message.from_json(record["error_parts"])
    assert str(message) == record["error"]
    assert message.options[0] == Option("text_column")
