import ast
import json
import shutil
import signal
import sys
import threading
import uuid
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from catgan import paths
from catgan.data import inspection
from catgan.data.files import lines, problems
from catgan.data.loading import load
from catgan.errors import CatGANError, Message, Option
from catgan.training import process
from catgan.training.process import command_line
from catgan.ui.access import is_local, looks_direct
from catgan.ui.scratch import Scratch
from catgan.ui.tabs import runs
from catgan.ui.tabs import upload as upload_part
from catgan.ui.views.options import CHOICES, LABELS, in_page_words
from tests import tiny_base
from tests.ui.browsing import choose, open_tab, unfold


@pytest.mark.parametrize(
    ("host", "share", "local"),
    [(None, False, True), (None, True, False), ("0.0.0.0", False, False)],
)
def test_a_shared_page_has_no_owners_side(host, share, local):
    assert is_local(host, share) == local


@pytest.mark.parametrize("headers", [{"host": "cats.example"}, {"x-forwarded-for": "192.0.2.1"}])
def test_a_request_through_a_proxy_is_not_direct(headers):
    direct = {"host": "127.0.0.1:7860"}
    assert looks_direct(direct)
    assert not looks_direct(direct | headers)


def test_another_encoding_reads_the_columns_again(page, corpus, tmp_path):
    rows = [f"{' '.join(row)};{name}" for name, rows in corpus.train.items() for row in rows]
    (tmp_path / "moods.csv").write_text("\n".join(["text;catégorie", *rows]), encoding="cp1252")
    open_tab(page, "Your text")
    page.locator("input[type=file]").set_input_files(tmp_path / "moods.csv")
    expect(page.locator("#inspection")).to_contain_text("UTF-8")
    choose(page, "Encoding", "Windows Western")
    expect(page.locator("#inspection")).to_contain_text("'catégorie'")
    choose(page, "Label column", "catégorie")
    expect(page.locator("#inspection tr", has_text="positive")).to_contain_text("176")


def test_upload_train_stop_resume_download_and_use(page, served, home, corpus, tmp_path):
    rows = [f"{' '.join(row)};<b>{name}" for name, rows in corpus.train.items() for row in rows]
    (tmp_path / "moods.csv").write_text("\n".join(["words;mood", *rows]))
    open_tab(page, "Your text")
    page.locator("input[type=file]").set_input_files(tmp_path / "moods.csv")
    expect(page.locator("#inspection")).to_contain_text("Its columns are: 'words', 'mood'")
    choose(page, "Text column", "words")
    expect(page.locator("#inspection")).to_contain_text("no obvious label column")
    choose(page, "Label column", "mood")
    expect(page.locator("#inspection tr", has_text="<b>positive")).to_contain_text("176")
    choose(page, "Method", "Likelihood only (faster)")
    page.get_by_label("Minutes, at most").fill("1")
    page.get_by_role("button", name="Train", exact=True).click()
    # The run is held at its first model, so that it cannot end before a slow browser stops it.
    for _ in range(900):
        if (home / "models/moods/mle/model.json").exists():
            break
        page.wait_for_timeout(100)
    training = served.jobs._latest.process
    training.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#run-samples .sentence").first).to_be_visible()
        page.get_by_role("button", name="Stop").click()
    finally:
        training.send_signal(signal.SIGCONT)
    expect(page.locator("#run-status")).to_contain_text("Stopped")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#run-status")).to_contain_text("Finished", timeout=120_000)
    expect(page.get_by_role("button", name="Stop")).to_be_disabled()
    expect(page.locator("#train-loss-plot")).to_contain_text("Validation loss")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the model").click()
    assert "weights.safetensors" in zipfile.ZipFile(download.value.path()).namelist()
    page.get_by_role("link", name="Use it in the other tabs").click()
    expect(page.locator("#samples .card h3")).to_have_text(["<b>negative", "<b>positive"])
    open_tab(page, "Compare")
    unfold(page, "Samples and tables at one temperature")
    expect(page.locator("#details")).to_contain_text("of moods")
    (home / "models/moods/mle/model.json").unlink()


TABLE = "text,label,note\n" + "".join(f"Café {n} is fine.,{'ab'[n % 2]},\n" for n in range(20))


@pytest.fixture
def gate(monkeypatch):
    """Readings run in this process, and wait while the gate is clear."""
    gate = threading.Event()

    def inspect(file, reading):
        assert gate.wait(30)
        try:
            return json.loads(json.dumps(inspection.inspect(load(file, reading))))
        except CatGANError as error:
            return inspection.failure(error)

    monkeypatch.setattr(upload_part, "inspect", inspect)
    monkeypatch.setattr(runs, "inspect", inspect)
    gate.set()
    return gate


def upload(page, path, text, encoding="utf-8"):
    path.write_text(text, encoding)
    if (clear := page.get_by_role("button", name="Clear").filter(visible=True)).count():
        clear.click()
    page.locator("input[type=file]").last.set_input_files(path)


def test_slow_replies_undo_nothing_and_refusals_stand_by_their_controls(page, home, gate, tmp_path):
    open_tab(page, "Your text")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.locator("#train-refusal")).to_have_text("Upload a file first.")
    expect(page.locator("#train-refusal")).to_be_in_viewport()
    read, first = page.locator("#rows-read"), page.locator("#text-column-message")

    gate.clear()
    upload(page, tmp_path / "old.csv", TABLE, "cp1252")
    expect(read).to_have_text("Reading old.csv…")
    choose(page, "Label column", "No labels")
    choose(page, "Encoding", "Windows Western")
    gate.set()
    expect(read).to_contain_text("all in the category 'old'")
    expect(page.get_by_label("Label column")).to_have_value("No labels")
    choose(page, "Label column", "note")
    expect(first).to_contain_text("Choose another “Label column”, or use “Label column: No labels”")

    upload(page, tmp_path / "new.csv", TABLE + "A slip.,aa,\n")
    fewest = page.locator("#min-rows-message")
    expect(fewest).to_contain_text("with “Fewest rows a category: 2”")
    expect(page.get_by_label("Encoding")).to_have_value("UTF-8")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.locator("#train-refusal")).to_contain_text("“Fewest rows a category: 2”")
    page.get_by_label("Fewest rows a category").fill("two")
    expect(fewest).to_contain_text("“Fewest rows a category” must be a whole number")
    page.get_by_label("Fewest rows a category").fill("2")
    expect(read).to_contain_text("21 read = 20 used + 1 dropped")
    expect(read).to_contain_text("Café 0 is fine.")
    assert "--" not in page.locator("#inspection").inner_text()
    assert not home.exists() or not list(home.glob("models/*"))

    choose(page, "Fine-tune from", "yelp/catgan")
    choose(page, "Method", "Transfer by editing (two categories)")
    expect(page.get_by_label("Fine-tune from")).to_have_value("Nothing")
    expect(page.get_by_label("Fine-tune from")).to_be_disabled()


def test_a_failed_run_says_why_and_can_be_removed(page, home, gate, tmp_path, monkeypatch, served):
    failure = inspection.failure(CatGANError("It broke. Raise ", Option("minutes"), "."))
    script = f"print({json.dumps(failure)!r}); raise SystemExit(1)"
    monkeypatch.setattr(process, "command_line", lambda *_: [sys.executable, "-c", script])
    cache, name = Path(served.blocks.GRADIO_CACHE), f"{uuid.uuid4().hex}.csv"
    open_tab(page, "Your text")
    upload(page, tmp_path / name, TABLE)
    expect(page.locator("#rows-read")).to_contain_text("20 read")
    page.get_by_label("Fine-tune from").click()
    expect(page.get_by_role("option", name="yelp/mle", exact=True)).to_be_visible()
    expect(page.get_by_role("option", name="yelp/sentigan")).to_have_count(0)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.locator("#run-status")).to_contain_text("It broke. Raise “Minutes, at most”.")
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator("#run-refusal")).to_contain_text("This deletes all of")
    assert list(home.glob("models/*/*/job.json"))
    page.get_by_role("button", name="Delete it for good").click()
    expect(page.locator("#run-status")).to_be_hidden()
    assert not list(home.glob("models/*"))
    assert list(cache.glob(f"*/{name}"))
    page.get_by_role("button", name="Clear").filter(visible=True).click()
    expect(page.locator("#rows-read")).to_be_empty()
    assert not list(cache.glob(f"*/{name}"))


def test_options_are_worded_as_controls_and_a_users_text_is_left_alone():
    message = Message("No column 'a --sheet'. Use ", Option("several_labels", "first"), ".")
    worded = "No column 'a --sheet'. Use “Rows with several labels: Use first”."
    assert in_page_words(message) == ("several_labels", worded)
    assert in_page_words(Message(Option("force")))[1] == "--force on the command line"


def test_every_advice_on_reading_a_file_can_be_followed_on_the_page():
    advised = [Option("encoding", name) for name in problems._USUAL_ENCODINGS]
    advised += [Option("separator", separator) for separator, *_ in lines._LABELLED_LINES]
    for source in (paths.PACKAGE / "data").rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_text(encoding="utf-8"))):
            is_option = isinstance(node, ast.Call) and ast.unparse(node.func) == "Option"
            if is_option and isinstance(node.args[0], ast.Constant):
                advised.append(Option(*(a.value for a in node.args if isinstance(a, ast.Constant))))
    names = {in_page_words(Message(option))[0] for option in advised}
    assert names - set(LABELS) <= {"config", "out", "force"}  # Only the Hub and `catgan data`.
    assert "several_labels" in names
    for option in advised:
        assert option.value in (None, *CHOICES.get(option.name, [option.value]))


def test_a_new_upload_deletes_only_a_copy_that_no_session_has(tmp_path):
    scratch, files = Scratch(str(tmp_path / "cache")), {}
    for folder in ("cache/first", "cache/second", "mine"):
        (tmp_path / folder).mkdir(parents=True)
        files[folder] = tmp_path / folder / "a.csv"
        files[folder].write_text(folder)
    first, second, mine = ({"path": str(path)} for path in files.values())
    for session, file in [("a", first), ("b", first), ("a", second)]:
        scratch.replace(session, file)
    assert files["cache/first"].exists()
    scratch.replace("b", second)
    with pytest.raises(CatGANError, match="Upload the file again"):
        scratch.replace("b", mine)
    assert [folder for folder, path in files.items() if path.exists()] == ["cache/second", "mine"]
    scratch.replace("a", second, "test")
    scratch.forget("b")
    assert files["cache/second"].exists()
    scratch.forget("a")
    assert not files["cache/second"].exists()


def test_a_model_is_zipped_once_and_nothing_outlasts_the_page(trained, tmp_path):
    scratch, folder = Scratch(str(tmp_path)), trained("mle").folder
    (tmp_path / "up").mkdir()
    scratch.replace("session", {"path": shutil.copy(folder / "model.json", tmp_path / "up")})
    made = Path(scratch.archive("toy/mle", folder)).stat().st_mtime_ns
    assert Path(scratch.archive("toy/mle", folder)).stat().st_mtime_ns == made
    del scratch
    assert not list(tmp_path.iterdir())


def test_more_rows_are_written_from_an_upload_and_outlast_a_reload(
    page, home, gate, corpus, trained, tmp_path, monkeypatch
):
    small = ["--model", trained("mle").folder, "--reader", tiny_base.write_reader(tmp_path / "r")]
    monkeypatch.setattr(process, "command_line", lambda *words: command_line(*words, *small))
    rows = [f"{' '.join(row)},{name}" for name, rows in corpus.valid.items() for row in rows[:12]]
    (tmp_path / "moods.csv").write_text("\n".join(["text,label", *rows]))
    open_tab(page, "Your text")
    page.get_by_role("button", name="Write more rows").click()
    expect(page.locator("#augment-refusal")).to_contain_text("Upload a file first")
    page.locator("input[type=file]").set_input_files(tmp_path / "moods.csv")
    expect(page.locator("#inspection")).to_contain_text("moods.csv")
    page.get_by_label("New sentences a category").fill("2")
    page.get_by_role("button", name="Write more rows").click()
    expect(page.get_by_role("button", name="Stop writing")).to_be_visible()
    page.reload()
    expect(page.locator("#augmented")).to_contain_text("Kept 4 of", timeout=120_000)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the new rows").click()
    saved = (home / "augmented" / "moods-new.csv").read_text()
    assert download.value.path().read_text(encoding="utf-8-sig") == saved


def test_rows_from_elsewhere_are_filtered_and_tested_on_the_users_file(
    page, home, gate, corpus, tmp_path, monkeypatch
):
    small, given = ["--reader", tiny_base.write_reader(tmp_path / "r")], []
    monkeypatch.setattr(
        process, "command_line", lambda *words: given.extend(words) or command_line(*words, *small)
    )

    def table(name, split, count, *more):
        rows = [f"{' '.join(row)},{label}" for label in split for row in split[label][:count]]
        (tmp_path / name).write_text("\n".join(["text,label", *rows, *more]))
        return tmp_path / name

    files = [
        table("offered.csv", corpus.train, 30, "=1+1 is fine,<b>other"),
        table("held.csv", corpus.test, 15),
    ]
    open_tab(page, "Your text")
    page.locator("input[type=file]").first.set_input_files(table("moods.csv", corpus.valid, 7))
    expect(page.locator("#inspection")).to_contain_text("moods.csv")
    unfold(page, "Bring synthetic rows or a test file")
    for option, file in zip(("candidates", "test"), files, strict=True):
        page.locator(f"#augment-{option} input[type=file]").set_input_files(file)
        expect(page.locator(f"#augment-{option}")).to_contain_text(file.stem)
    page.get_by_label("New sentences a category").fill("14")
    page.get_by_label("Only top up").check()
    page.get_by_role("button", name="Filter and test them").click()
    result = page.locator("#augmented")
    expect(result).to_contain_text("of 61 sentences", timeout=120_000)
    assert "--top-up=14" in given
    for text in ("From moods.csv, offered.csv, held.csv", "on 30 rows", "Macro-F1", "'<b>other'"):
        expect(result).to_contain_text(text)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download every row").click()
    lines = download.value.path().read_text(encoding="utf-8-sig").splitlines()
    assert len(lines) == 62
    assert lines[-1].replace('"', "").startswith("'=1+1 is fine,<b>other,False,with a label")


def test_a_new_upload_clears_the_result_and_messages_of_the_last(
    page, home, gate, tmp_path, monkeypatch
):
    failure = inspection.failure(CatGANError("Take a ", Option("max_rows"), "."))
    script = f"print({json.dumps(failure)!r}); raise SystemExit(1)"
    monkeypatch.setattr(process, "command_line", lambda *_: [sys.executable, "-c", script])
    result, refusal = page.locator("#augmented"), page.locator("#augment-refusal")
    open_tab(page, "Your text")
    upload(page, tmp_path / "first.csv", TABLE)
    expect(page.locator("#rows-read")).to_contain_text("20 read")
    page.get_by_role("button", name="Write more rows").click()
    expect(result).to_contain_text("From first.csv:Take a “Sample of rows”.")
    page.get_by_label("New sentences a category").fill("0")
    page.get_by_role("button", name="Write more rows").click()
    expect(refusal).to_contain_text("must be a whole number")

    upload(page, tmp_path / "second.csv", TABLE + 'Both.,"a,b",\nBoth again.,"a,b",\n')
    expect(page.locator("#sheet-message")).to_contain_text("“Rows with several labels: Drop”")
    expect(result).to_be_empty()
    expect(refusal).to_be_empty()
    choose(page, "Rows with several labels", "Drop")
    expect(page.locator("#rows-read")).to_contain_text("22 read = 20 used + 2 dropped")
