"""What the commands write to a terminal, a pipe and a file."""

import io

import pytest

from catgan.cli import main


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("to_a_file", [False, True])
def test_transfer_draws_no_bar_among_its_results(run, trained, tmp_path, monkeypatch, to_a_file):
    (tmp_path / "in.txt").write_text("the zyzzyva is good .\n")
    folder, terminal = trained("edit").folder, Terminal()
    with (tmp_path / "out.txt").open("w") as file:
        monkeypatch.setattr("sys.stderr", terminal)
        monkeypatch.setattr("sys.stdout", file if to_a_file else terminal)
        run("transfer", folder, tmp_path / "in.txt", "--to=negative")
    assert ("zyzzyva is" in terminal.getvalue()) != to_a_file
    assert (" lines" in terminal.getvalue()) == to_a_file


def test_windows_gets_utf_8_and_no_added_carriage_return(monkeypatch):
    stdout = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n", write_through=True)
    monkeypatch.setattr("sys.stdout", stdout)
    monkeypatch.setattr("catgan.cli.app", lambda *_, **__: print("text\r\n日本語"))
    main([])
    assert stdout.buffer.getvalue() == "text\r\n日本語\n".encode()
