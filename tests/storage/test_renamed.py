import pytest

from catgan.storage.index import ModelIndex

KNOWN = {"yelp/catgan", "yelp/catgan-cnn", "yelp/fluent", "news/catgan", "mine/fluent"}


@pytest.mark.parametrize(
    ("stored", "present"),
    [
        ("yelp/catgan", "yelp/catgan"),
        ("yelp/catgan-compact", "yelp/catgan-cnn"),
        ("news/catgan-compact", "news/catgan"),
        ("mine/catgan", "mine/fluent"),
        ("mine/mle", "mine/mle"),
    ],
)
def test_a_stored_name_leads_to_its_model(stored, present):
    assert ModelIndex(dict.fromkeys(KNOWN), []).resolve(stored) == present
