import pytest

from catgan.storage.renamed import present_name

KNOWN = {"yelp/catgan", "yelp/catgan-cnn", "yelp/fluent", "news/catgan", "mine/fluent"}


@pytest.mark.parametrize(
    ("stored", "present"),
    [
        ("yelp/catgan", "yelp/catgan"),
        ("yelp/catgan-compact", "yelp/catgan-cnn"),
        ("news/catgan-compact", "news/catgan"),
        ("mine/catgan", "mine/fluent"),
        ("mine/mle", None),
    ],
)
def test_a_stored_name_leads_to_its_model(stored, present):
    assert present_name(stored, KNOWN) == present
