import pytest

from catgan.errors import CatGANError, Option
from catgan.storage.overwriting import OutputFile


@pytest.fixture
def path(home, tmp_path):
    return tmp_path / "results" / "rows.csv"


def test_a_result_replaces_the_earlier_result_for_the_same_subject(path):
    OutputFile(path, "export a").write(b"first")
    OutputFile(path, "export a").write(b"second")
    assert path.read_bytes() == b"second"


@pytest.mark.parametrize(("subject", "content"), [("export b", b"first"), ("export a", b"edited")])
def test_another_subjects_result_and_an_edited_one_are_kept_unless_forced(path, subject, content):
    OutputFile(path, "export a").write(b"first")
    path.write_bytes(content)
    with pytest.raises(CatGANError) as refusal:
        OutputFile(path, subject).write(b"second")
    assert refusal.value.message.options == [Option("force")]
    assert path.read_bytes() == content
    OutputFile(path, subject, force=True).write(b"second")
    assert path.read_bytes() == b"second"


def test_checking_leaves_no_file_and_refuses_a_folder(path):
    OutputFile(path, "export a").check()
    assert not path.exists()
    with pytest.raises(CatGANError, match="is a folder"):
        OutputFile(path.parent, "export a", force=True).check()
