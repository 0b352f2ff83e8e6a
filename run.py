"""Runs CatGAN Explorer from a checkout, on Linux, macOS or Windows.

    python run.py            serves the page
    python run.py test       runs the tests, and passes further arguments to pytest
    python run.py lint       runs ruff, mypy and import-linter
    python run.py COMMAND    runs `catgan COMMAND`

It first installs what these need into `.venv`. It uses only the standard library.
"""

from __future__ import annotations

import os
import platform
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
REQUIREMENTS = ROOT / "requirements.txt"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
PYTHON_VERSIONS = ((3, 11), (3, 12), (3, 13), (3, 14))
LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])


def check_platform() -> None:
    """Refuse a computer for which the pinned packages have no wheels."""
    if sys.version_info[:2] not in PYTHON_VERSIONS:
        version = platform.python_version()
        sys.exit(f"This needs Python 3.11 to 3.14, and {sys.executable} is {version}.")
    if sys.platform == "darwin" and platform.machine() != "arm64":
        sys.exit("PyTorch has no build for Intel Macs. On Apple silicon, use an arm64 Python.")
    if sys.platform == "darwin" and int(platform.mac_ver()[0].split(".")[0]) < 14:
        sys.exit("PyTorch needs macOS 14 or later.")
    if sys.platform == "win32" and sysconfig.get_platform() != "win-amd64":
        sys.exit("On Windows this needs the x86-64 build of Python, even on an Arm computer.")


def install_torch(python: str | Path) -> None:
    """Install PyTorch without CUDA where PyPI's build would bring it for nothing.

    That is on Linux with no NVIDIA driver. PyPI's builds for macOS and Windows have no CUDA.
    """
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return
    pins = REQUIREMENTS.read_text("utf-8").split()
    torch = next(pin for pin in pins if pin.startswith("torch=="))
    pip = [str(python), "-m", "pip", "install", "--no-deps", torch]
    # A build that is installed already, or in a folder that pip is set to search, comes first.
    if subprocess.run([*pip, "--no-index"], capture_output=True).returncode == 0:
        return
    from_pytorch = [*pip, "--index-url", CPU_INDEX, "--retries=1", "--timeout=20"]
    if subprocess.call(from_pytorch, stdout=sys.stderr) != 0:
        print(
            f"\nPyTorch's small CPU build could not be fetched from {CPU_INDEX}.\n"
            "PyPI's build follows. It works too, but downloads about 3 GB of CUDA libraries.\n"
            "To try again on another network, press Ctrl+C.\n",
            file=sys.stderr,
        )


def install(for_development: bool) -> None:
    """Create `.venv` and install into it, unless that was done since the requirements changed."""
    stamp = VENV / (".dev" if for_development else ".app")
    changed = max(path.stat().st_mtime for path in (REQUIREMENTS, ROOT / "pyproject.toml"))
    if PYTHON.exists() and stamp.exists() and stamp.stat().st_mtime >= changed:
        return
    if not (PYTHON.exists() and shutil.which("pip", path=str(SCRIPTS))):
        check_platform()
        subprocess.check_call([sys.executable, "-m", "venv", VENV])
    print(f"Installing into {VENV}. The first time takes some minutes.", file=sys.stderr)
    install_torch(PYTHON)
    project = ".[dev,measure]" if for_development else "."
    pip = [str(PYTHON), "-m", "pip", "install", "-r", str(REQUIREMENTS), "-e", project]
    subprocess.check_call(pip, cwd=ROOT, stdout=sys.stderr)
    stamp.touch()
    (VENV / ".app").touch()


def hand_over(*arguments: str) -> None:
    """Run the environment's Python in place of this one, so that Ctrl+C reaches it alone."""
    command = [str(PYTHON), *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows cannot replace a process, so it waits.
    sys.exit(subprocess.call(command))


def main(arguments: list[str]) -> None:
    command, *options = arguments or ["serve"]
    install(for_development=command in ("test", "lint"))
    if command == "lint":
        for linter, *linter_options in LINTERS:
            subprocess.check_call([SCRIPTS / linter, *linter_options], cwd=ROOT)
    elif command == "test":
        os.chdir(ROOT)
        os.environ["PYTHONUTF8"] = "1"  # The tests write their files in the default encoding.
        hand_over("-m", "pytest", "-n", "2", "--dist", "loadfile", *options)
    else:
        hand_over("-m", "catgan", command, *options)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except subprocess.CalledProcessError as error:  # The program has printed its own reason.
        sys.exit(error.returncode)
    except KeyboardInterrupt:
        sys.exit(130)
