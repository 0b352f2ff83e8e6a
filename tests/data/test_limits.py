"""A small file cannot take all the memory or time. The limits are lowered to keep these cheap."""

import gzip
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from catgan.data.files import archives, json_tables, rows
from catgan.data.loading import load
from catgan.data.reading import MAX_CHARACTERS, Reading
from catgan.errors import CatGANError

ROWS = [("text", "label"), *((f"Dish {n} was fine.", "ab"[n % 2]) for n in range(8))]
LONG = "word " * 20_000


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_UNPACKED", 1 << 20)


def refusal(path):
    with pytest.raises(CatGANError) as caught:
        load(path, Reading())
    return str(caught.value)


@pytest.mark.parametrize("form", ["dictionary", "in a list", "in a struct", "prefixes", "nulls"])
def test_parquet_that_repeats_a_value_is_refused_before_it_is_spelled_out(
    tmp_path, monkeypatch, form
):
    texts = pa.DictionaryArray.from_arrays([0] * 100, [LONG])
    options = {"compression": "zstd", "store_schema": False}
    if form == "in a list":
        texts = pa.ListArray.from_arrays([0, 100], texts)
    elif form == "in a struct":
        texts = pa.StructArray.from_arrays([texts], ["body"])
    elif form == "prefixes":
        texts = texts.dictionary_decode()
        options |= {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    elif form == "nulls":
        texts = pa.nulls(10**6, pa.int64())
    pq.write_table(pa.table({"text": texts}), tmp_path / "a.parquet", **options)
    monkeypatch.delattr(pq.ParquetFile, "read")
    assert "a.parquet unpacks to over 1 MB and to over 50 times" in refusal(tmp_path / "a.parquet")


@pytest.mark.parametrize(
    ("name", "piece"), [("a.csv.gz", b"word "), ("a.json.gz", b"{},"), ("a.zip", b"a\n")]
)
def test_an_archive_that_unpacks_to_far_more_than_text_does_is_refused(tmp_path, name, piece):
    if name.endswith(".zip"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.txt", piece * 10**6)
    else:
        (tmp_path / name).write_bytes(gzip.compress(piece * 10**6))
    assert f"{name} unpacks to over 1 MB and to over 50 times" in refusal(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", lambda: "text\n" + "a" * (MAX_CHARACTERS + 1), "Line 2 of a.csv has over 5,000"),
        ("a.json", lambda: f'["{"a" * MAX_CHARACTERS}b"]', "over 5,000,000 characters in a cell"),
        ("a.csv", lambda: "text," * 1001 + "\na,b", "more than 1,000 columns"),
        ("a.csv", lambda: "text,label,c,d\n" + "a,b\n" * 600, "lack over 1,000 cells"),
        ("a.jsonl", lambda: "".join(f'{{"k{n}": 1}}\n' for n in range(40)), "lack over 1,000"),
        ("a.json", lambda: '{"data": [' + "{}," * 1000, "over 1,000 objects and lists"),
    ],
    ids=range(6),
)
def test_a_file_past_a_limit_names_it(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(rows, "MAX_MISSING_CELLS", 1000)
    monkeypatch.setattr(json_tables, "MAX_CONTAINERS", 1000)
    (tmp_path / name).write_text(content())
    assert message in refusal(tmp_path / name)


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.DIRTYPE])
def test_a_tar_archive_is_read_no_further_than_the_limit_on_members(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 5)
    members = [tarfile.TarInfo(f"{n}.txt") for n in range(9)]
    for member in members:
        member.type = kind
    members[-1].type, members[-1].size = tarfile.REGTYPE, 10**6  # The archive ends before its data.
    (tmp_path / "a.tar").write_bytes(b"".join(member.tobuf() for member in members))
    assert "a.tar holds over 5 files" in refusal(tmp_path / "a.tar")


def workbook(path, extra_rows):
    """The table, with more rows of XML below it than openpyxl would agree to write."""
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(clean := path.with_name("clean.xlsx"))
    with zipfile.ZipFile(clean) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            end = b"</sheetData>"
            target.writestr(name, source.read(name).replace(end, extra_rows.encode() + end))
    return path


@pytest.mark.parametrize(
    ("extra_rows", "message"),
    [
        ('<row r="2000000000"><c r="A2000000000"><v>1</v></c></row>', "past row 1,000"),
        ('<row r="20"><c r="XFD20"><v>1</v></c></row>', "more than 1,000 columns"),
        ("".join(f'<row r="{n}"><c r="XFD{n}"/></row>' for n in range(20, 220)), "unpacks to over"),
    ],
    ids=["a far row", "a far column", "many far empty cells"],
)
def test_a_far_cell_of_a_workbook_is_refused(tmp_path, monkeypatch, extra_rows, message):
    monkeypatch.setattr("catgan.data.files.workbook._LAST_ROW", 1000)
    assert message in refusal(workbook(tmp_path / "a.xlsx", extra_rows))


def test_a_formatted_empty_cell_in_the_last_column_does_no_harm(tmp_path):
    path = workbook(tmp_path / "a.xlsx", '<row r="20"><c r="XFD20"/></row>')
    assert load(path, Reading()).rows == {"a": 4, "b": 4}
