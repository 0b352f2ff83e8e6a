"""`run.py` installs the right things once. The programs that it starts are only recorded."""

import os
import subprocess
from types import SimpleNamespace

import pytest

import run as launcher

TORCH = launcher.REQUIREMENTS.read_text("utf-8").split()[0]


@pytest.fixture
def computer(tmp_path, monkeypatch):
    """A new checkout on Linux. A command that has one of the words in `failing` fails."""
    computer = SimpleNamespace(commands=[], failing=set(), programs=set())

    def call(command, **_):
        computer.commands.append(words := list(map(str, command[1:])))
        if "venv" in words:
            launcher.VENV.mkdir()
            launcher.PYTHON.touch()
            computer.programs.add("pip")
        return int(not computer.failing.isdisjoint(words))

    monkeypatch.setattr(subprocess, "call", call)
    monkeypatch.setattr(subprocess, "run", lambda c, **_: SimpleNamespace(returncode=call(c)))
    monkeypatch.setattr("shutil.which", lambda name, **_: name in computer.programs)
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(launcher, "VENV", tmp_path / ".venv")
    monkeypatch.setattr(launcher, "PYTHON", tmp_path / ".venv/python")
    return computer


def torch_sources(computer):
    return [words[words.index(TORCH) + 1 :][:2] for words in computer.commands if TORCH in words]


@pytest.mark.parametrize(
    ("failing", "sources", "warns"),
    [
        (set(), [["--no-index"]], False),
        ({"--no-index"}, [["--no-index"], ["--index-url", launcher.CPU_INDEX]], False),
        ({TORCH}, [["--no-index"], ["--index-url", launcher.CPU_INDEX]], True),
    ],
    ids=["on this computer", "from PyTorch", "only PyPI answers"],
)
def test_linux_without_a_gpu_takes_cuda_only_as_a_last_resort(
    computer, capsys, failing, sources, warns
):
    computer.failing = failing
    launcher.install(for_development=False)
    assert torch_sources(computer) == sources
    assert computer.commands[-1][-2:] == ["-e", "."]
    assert ("3 GB of CUDA" in capsys.readouterr().err) == warns


def test_a_gpu_gets_the_ordinary_build(computer):
    computer.programs.add("nvidia-smi")
    launcher.install(for_development=False)
    assert torch_sources(computer) == []


def test_it_installs_again_only_after_a_failure_a_change_or_for_the_tests(computer):
    def installed(for_development):
        computer.commands.clear()
        launcher.install(for_development)
        return [words[-1] for words in computer.commands if "-e" in words]

    computer.failing = {"-e"}
    with pytest.raises(subprocess.CalledProcessError):
        installed(False)
    computer.failing = set()
    assert [installed(False), installed(False)] == [["."], []]
    assert [installed(True), installed(True), installed(False)] == [[".[dev,measure]"], [], []]
    os.utime(launcher.VENV / ".app", (0, 0))
    assert installed(False) == ["."]


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"sys.version_info": (3, 15, 0)}, "needs Python 3.11 to 3.14"),
        ({"sys.platform": "darwin", "platform.machine": lambda: "x86_64"}, "Intel Macs"),
        (
            {"sys.platform": "darwin", "platform.machine": lambda: "arm64"}
            | {"platform.mac_ver": lambda: ("13.6.1",)},
            "macOS 14",
        ),
        ({"sys.platform": "win32", "sysconfig.get_platform": lambda: "win-arm64"}, "x86-64"),
    ],
)
def test_a_computer_without_wheels_is_told_before_anything_is_installed(computer, facts, cause):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in facts.items():
            patch.setattr(name, value)
        with pytest.raises(SystemExit, match=cause):
            launcher.install(for_development=False)
    assert computer.commands == []
