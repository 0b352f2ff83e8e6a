import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest

import catgan
from catgan.metrics.glossary import METRICS
from catgan.storage.checkpoint import Checkpoint
from tests import toy


def test_list(run):
    models = {model["name"]: model for model in json.loads(run("list", "--json"))}
    assert models["yelp/catgan"] == {
        "name": "yelp/catgan",
        "kind": "generator",
        "corpus": "yelp",
        "method": "catgan",
        "categories": ["negative", "positive"],
    }
    assert "yelp/mle" in run("list")


def test_sample_prints_what_the_library_returns():
    command = [
        "-m",
        "catgan",
        "sample",
        "yelp/catgan",
        "-n",
        "2",
        "-t",
        "0.7",
        "--seed",
        "5",
        "--prefix",
        "The",
        "--json",
    ]
    printed = subprocess.run([sys.executable, *command], capture_output=True, check=True).stdout
    records = [json.loads(line) for line in printed.splitlines()]
    expected = catgan.load("yelp/catgan").sample(n=2, temperature=0.7, seed=5, prefix="The")
    assert [record["text"] for record in records] == [record["text"] for record in expected]
    assert list(records[0]) == ["category", "text", "tokens", "logprobs", "copied"]


def test_train_then_evaluate_then_ship(run, data, tmp_path):
    out = tmp_path / "run"
    printed = run("train", data, "--out", out, "--method", "mle", *toy.flags(toy.GENERATOR))
    assert f"catgan serve {out}" in printed
    result = json.loads(run("evaluate", out, data, "-n", 40, "--json"))
    assert (
        set(result["figures"]) == set(result["categories"]["positive"]["figures"]) == set(METRICS)
    )
    assert (result["temperature"], result["conditions"]["samples"]) == (1, 40)
    assert "bleu4 at distinct4 0.8" in run("evaluate", out, data, "-n", 40, "-t", 0.5, "-t", 1.5)
    run("ship", out, "--to", tmp_path / "shipped")
    stored = json.loads((tmp_path / "shipped/toy/mle/evaluation.json").read_text())
    assert len(stored["evaluations"][-1]["sweep"]) == 3


def test_ship_destroys_no_other_model_unless_forced(run, trained, tmp_path):
    root, other = tmp_path / "shipped", tmp_path / "other"
    run("ship", trained("mle").folder, "--to", root)
    run("ship", trained("mle").folder, "--to", root)
    trained("catgan").copy(other)
    replace(trained("catgan").manifest, method="mle").save(other)
    assert "--force" in run("ship", other, "--to", root, code=1)
    assert Checkpoint.open(root / "toy/mle").weights_digest == trained("mle").weights_digest
    run("ship", other, "--to", root, "--force")
    assert Checkpoint.open(root / "toy/mle").weights_digest == trained("catgan").weights_digest
    replace(trained("catgan").manifest, corpus_digest="private").save(other)
    assert "other text" in run("ship", other, "--to", root, code=1)


def test_transfer_prints_a_line_for_each_line(run, trained, tmp_path):
    file = tmp_path / "lines.txt"
    file.write_bytes("\ufeffOur SOUP was bad\r\n\r\n日本語\r\n".encode())
    arguments = ("transfer", trained("edit").folder, "--to", "Positive", file)
    first, *rest = run(*arguments).splitlines()
    assert first.startswith("Our SOUP was ")
    assert first.split()[-1] in toy.WORDS["positive"]
    assert rest == ["", "日本語"]
    assert json.loads(run(*arguments, "--json").splitlines()[0])["source"] == "Our SOUP was bad"
    file.write_bytes("café".encode("latin-1"))
    assert "not UTF-8" in run(*arguments, code=1)


def test_transfer_answers_a_pipe_before_it_closes(trained):
    command = [sys.executable, "-m", "catgan", "transfer", trained("edit").folder, "--to=negative"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        print("the cake is good .", file=child.stdin, flush=True)
        assert child.stdout.readline().split()[-2] in toy.WORDS["negative"]


def test_evaluate_takes_a_transfer_model(run, trained, data):
    arguments = ("evaluate", trained("cross-aligned").folder, data, "--no-save")
    assert json.loads(run(*arguments, "--json"))["figures"]["accuracy"] >= 80
    assert "by a naive Bayes judge" in " ".join(run(*arguments).split())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sample yelp/catgan -t nan", "temperature"),
        ("train missing --out OUT", "no file or folder"),
        ("train DATA --out OUT --method textgan", "catgan, catgan-lm, mle"),
        ("train DATA --out OUT --minutes 0", "Minutes"),
        ("train DATA --out OUT --set likelihood.rate=-1", "likelihood.rate"),
        ("train DATA --out OUT --set epochs=1", "likelihood.epochs"),
        ("train DATA --out OUT --set epochs", "NAME=VALUE"),
        ("train DATA --out OUT --from yelp/mle --method edit", "Only generators"),
        ("evaluate yelp/catgan DATA -n 1", "number of samples"),
    ],
)
def test_a_mistake_gets_one_clear_message(run, data, tmp_path, command, message):
    words = command.replace("DATA", str(data)).replace("OUT", str(tmp_path / "out")).split()
    printed = run(*words, code=1)
    assert message in printed
    assert printed.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_output_is_utf8_whatever_the_locale():
    command = [sys.executable, "-m", "catgan", "transfer", "yelp/edit", "--to=positive"]
    variables = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output(command, input="Zoë was rude 😖".encode(), env=variables)
    assert re.fullmatch("Zoë was .+ 😖\n", output.decode())


def test_the_benchmark_states_its_conditions(run):
    figures = json.loads(run("bench", "machine", "sampling", "-n", 20, "--threads", 1, "--json"))
    assert "1 of" in figures["machine"]["hardware"]
    assert (figures["sampling"]["sentences"], figures["sampling"]["threads"]) == (20, 1)
    assert "sampling" in run("bench", "nothing", code=1)
