import json
import re
import subprocess
import sys
from urllib.parse import unquote

import httpx2
import pandas as pd
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

import catgan
from catgan.models.catalogue import Catalogue
from catgan.ui.page import build
from catgan.ui.tabs import generate
from catgan.ui.views import markup


@pytest.fixture(scope="module")
def client(address):
    return Client(address, verbose=False, analytics_enabled=False)


def test_only_the_documented_routes_are_public(client):
    routes = client.view_api(return_format="dict")["named_endpoints"]
    arguments = {name: len(route["parameters"]) for name, route in routes.items()}
    assert arguments == {"/sample": 5, "/sample_truncated": 8, "/sample_drafted": 9, "/transfer": 3}


def test_sample_returns_the_librarys_records(client):
    records = client.predict("yelp/catgan", "positive", 3, 0.8, 7, api_name="/sample")
    assert records == catgan.load("yelp/catgan").sample("positive", 3, 0.8, 7)
    assert len(client.predict(model="clinc/mle", count=1, api_name="/sample")) == 10
    records = client.predict("yelp/mle", "", 2, 1.5, 7, 0.1, api_name="/sample_truncated")
    assert records == catgan.load("yelp/mle").sample(None, 2, 1.5, 7, min_p=0.1)


def test_transfer_returns_the_librarys_records(client):
    text = "Awful food.\nRude staff!"
    records = client.predict("yelp/edit", text, "positive", api_name="/transfer")
    assert records == catgan.load("yelp/edit").transfer(text, "positive")


@pytest.mark.parametrize(
    ("route", "arguments", "message"),
    [
        ("/sample", ("checkpoints/yelp/mle", "", 1, 1, 0), "Unknown model"),
        ("/sample", ("yelp/edit", "", 1, 1, 0), "Unknown model"),
        ("/sample", ("yelp/mle", "neutral", 1, 1, 0), "Unknown category"),
        ("/sample", ("yelp/mle", "", 201, 1, 0), "from 1 to 200"),
        ("/sample", ("yelp/mle", "", 1, None, 0), "temperature"),
        ("/sample", ("yelp/mle", "", 1, 1, "seven"), "seed"),
        ("/sample_drafted", ("yelp/mle", "", 1, 1, 0, 0, 1, 0, 2), "no discriminator"),
        ("/sample_drafted", ("yelp/mle", "", 1, 1, 0, 0, 1, 0, 9), "from 1 to 8"),
        ("/transfer", ("yelp/edit", "bad\n" * 11, "positive"), "10 lines"),
        ("/transfer", ("yelp/edit", 5, "positive"), "string"),
        ("/transfer", ("yelp/edit", "bad", "happy"), "Unknown style"),
    ],
)
def test_the_server_checks_its_arguments(client, route, arguments, message):
    with pytest.raises(AppError, match=message):
        client.predict(*arguments, api_name=route)


@pytest.mark.parametrize(
    ("route", "data"),
    [
        ("transfer", ["yelp/edit", "bad \ud83d", "positive"]),
        ("transfer", ["yelp/edit", "bad", "\ud83d"]),
        ("sample", ["\ud83d", "", 1, 1, 0]),
    ],
)
def test_half_a_character_is_refused_in_words(address, route, data):
    asked = f"{address}gradio_api/call/{route}"
    headers = {"content-type": "application/json"}
    event = httpx2.post(asked, content=json.dumps({"data": data}), headers=headers).json()
    assert re.search("character|Unknown", httpx2.get(f"{asked}/{event['event_id']}").text)


def test_a_shared_link_has_our_title_and_picture_alone(address):
    html = httpx2.get(f"{address}?tab=compare").text
    tags = re.findall(r'<meta\s+\w+="(?:og|twitter):(title|image)"\s+content="([^"]*)"', html)
    assert tags == [("title", "CatGAN Explorer"), ("image", f"{address}preview.png")]
    assert httpx2.get(tags[1][1]).content.startswith(b"\x89PNG")


def test_a_hidden_number_reads_as_n_and_the_rest_stays_text():
    html = markup.parts.sentence("<b>$[number]")
    assert re.sub("<[^>]*>", "", html) == "&lt;b&gt;$N"


def test_a_download_holds_no_formula():
    link = markup.parts.csv_link(
        pd.DataFrame({"text": ["=1+1", "fine"], "value": [-1, 2]}), "a.csv"
    )
    assert """"'=1+1",-1\n"fine",2""" in unquote(link)


def test_a_users_model_leads_the_page(trained):
    catalogue = Catalogue([trained("catgan"), trained("edit")])
    assert catalogue.corpora()[0] == "toy"
    first = generate.view(catalogue.for_visitors(), "toy/catgan", 5, 0.7, 0, "")
    assert first in [
        block["props"].get("value") for block in build(catalogue).blocks.config["components"]
    ]


def test_starting_the_page_imports_nothing_that_only_training_needs():
    script = (
        "import sys, app; print(*{'datasets', 'sklearn', 'scipy', 'sacrebleu'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""
