import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from catgan.errors import CatGANError
from catgan.storage.files import write_json
from catgan.study.registry import Registry
from catgan.study.store import FILE, VERSION, Record, Store
from tests import raters

# A limit on the size of files fills the disk, and root may write anywhere unless it gives that up.
READER = """
import os, resource, sys
from pathlib import Path
from catgan.study.store import Record, Store
if sys.argv[1] == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, -1))
elif os.getuid() == 0:
    os.setuid(65534)
store = Store(Path(sys.argv[2]))
assert store.count("s") == 1
try:
    store.add([Record.new("answer", "s")])
except OSError:
    if sys.argv[1] == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        store.add([Record.new("answer", "s")])
        assert store.count("s") == 2
else:
    sys.exit("It wrote.")
"""


@pytest.mark.parametrize("fault", ["full", "read-only"])
@pytest.mark.parametrize("crashed", [False, True])
def test_a_folder_that_takes_no_writes_can_be_read(tmp_path, fault, crashed):
    store = Store(tmp_path)
    store.add([Record.new("answer", "s")])
    if not crashed:
        store.close()
    with tempfile.TemporaryDirectory() as folder:
        copies = [
            shutil.copy(path, folder) for path in tmp_path.iterdir() if "shm" not in path.name
        ]
        for path in (*copies, folder) if fault == "read-only" else ():
            Path(path).chmod(0o555)
        subprocess.run([sys.executable, "-c", READER, fault, folder], check=True)


def test_with_no_folder_to_be_had_the_shipped_studies_still_open(tmp_path):
    (tmp_path / "file").touch()
    registry = Registry(Store(tmp_path / "file" / "home"))
    assert registry.linked(None).kind == "generation"
    with pytest.raises(OSError, match="Not a directory"):
        registry.add(raters.study())


def test_version_1_gains_erasure_and_a_newer_store_is_refused(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "released/441ba45/home" / FILE, tmp_path)
    store = Store(tmp_path)
    dealt, before = store.records("round")[0], len(store.records("answer"))
    assert store.add([Record.new("forget", dealt.study, dealt.rater)])
    assert len(store.records("answer")) == before - 22
    assert not any(dealt.body["code"].encode() in path.read_bytes() for path in tmp_path.iterdir())
    sqlite3.connect(store.path).execute(f"PRAGMA user_version = {VERSION + 1}").connection.close()
    with pytest.raises(CatGANError, match="Upgrade"):
        Store(tmp_path)


def test_the_default_has_a_file_of_its_own_and_never_changes(tmp_path, monkeypatch):
    (tmp_path / "studies").mkdir()
    for name in ("a", "default"):
        write_json(tmp_path / f"studies/{name}.json", raters.study(name=name).as_json())
    monkeypatch.setattr("catgan.paths.ASSETS", tmp_path)
    registry = Registry(Store(tmp_path))
    assert (registry.linked(None).name, registry.store.study_ids()) == ("default", [])
    registry.set_state(registry.linked(None), closed=True)
    registry.add(raters.study(name="newer"))
    assert registry.linked(None).name == "default"
