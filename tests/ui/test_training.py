import zipfile
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from catgan.errors import CatGANError
from catgan.ui.access import Access
from tests.ui.browsing import choose, open_tab


@pytest.mark.parametrize(
    ("host", "share", "headers"),
    [
        (None, True, {}),
        ("0.0.0.0", False, {}),
        (None, False, {"host": "cats.example"}),
        (None, False, {"x-forwarded-for": "192.0.2.1"}),
    ],
)
def test_a_shared_page_refuses_to_train(host, share, headers):
    access, direct = Access(), {"host": "127.0.0.1:7860"}
    access.settle(None, False)
    access.check(SimpleNamespace(headers=direct))
    access.settle(host, share)
    with pytest.raises(CatGANError, match="your own computer"):
        access.check(SimpleNamespace(headers=direct | headers))


def test_another_encoding_reads_the_columns_again(page, corpus, tmp_path):
    rows = [f"{' '.join(row)};{name}" for name, rows in corpus.train.items() for row in rows]
    (tmp_path / "moods.csv").write_text("\n".join(["text;catégorie", *rows]), encoding="cp1252")
    open_tab(page, "Train")
    page.locator("input[type=file]").set_input_files(tmp_path / "moods.csv")
    expect(page.locator("#inspection")).to_contain_text("UTF-8")
    choose(page, "Encoding", "Windows Western")
    expect(page.locator("#inspection")).to_contain_text("'catégorie'")
    choose(page, "Label column", "catégorie")
    expect(page.locator("#inspection tr", has_text="positive")).to_contain_text("176")


def test_upload_train_stop_resume_download_and_use(page, home, corpus, tmp_path):
    rows = [f"{' '.join(row)};<b>{name}" for name, rows in corpus.train.items() for row in rows]
    (tmp_path / "moods.csv").write_text("\n".join(["words;mood", *rows]))
    open_tab(page, "Train")
    page.locator("input[type=file]").set_input_files(tmp_path / "moods.csv")
    expect(page.locator("#inspection")).to_contain_text("Its columns are: 'words', 'mood'")
    choose(page, "Text column", "words")
    expect(page.locator("#inspection")).to_contain_text("no obvious label column")
    choose(page, "Label column", "mood")
    expect(page.locator("#inspection tr", has_text="<b>positive")).to_contain_text("176")
    choose(page, "Method", "Likelihood only (faster)")
    page.get_by_label("Minutes, at most").fill("0.2")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.locator("#run-samples .sentence").first).to_be_visible(timeout=90_000)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#run-status")).to_contain_text("Stopped")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#run-status")).to_contain_text("Finished", timeout=120_000)
    expect(page.locator("#train-loss-plot")).to_contain_text("Validation loss")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the model").click()
    assert "weights.safetensors" in zipfile.ZipFile(download.value.path()).namelist()
    page.get_by_role("link", name="Use it in the other tabs").click()
    expect(page.locator("#samples .card h3")).to_have_text(["<b>negative", "<b>positive"])
    open_tab(page, "Compare")
    expect(page.locator("#details")).to_contain_text("of moods")
    (home / "models/moods/mle/model.json").unlink()
