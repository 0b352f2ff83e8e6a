"""The products in 8 bits, and the Llama block around them."""

import os
import subprocess
import sys

import pytest
import torch

from catgan.errors import CatGANError
from catgan.models.decoding.key_value_cache import KeyValueCache
from catgan.models.pretrained.linear import FloatProduct, Int8Product, fastest

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(fastest(CPU) is not Int8Product, reason="needs AVX2")


@needs_int8
def test_int8_products_are_close_and_the_same_in_any_batch():
    torch.manual_seed(0)
    weight, bias, x = torch.randn(48, 640), torch.randn(48), torch.randn(100, 640)
    x[:, 0] = 30
    weight[:, 0] = 0  # So the outlier adds nothing. Without the rotation, the error would be 7%.
    a, b = torch.randn(4, 640) * weight.abs().amax(0).sign(), torch.randn(48, 4) / 4
    exact = x @ (weight + b @ a).T + bias
    assert torch.allclose(FloatProduct(weight, bias).adapted(a, b)(x), exact, atol=1e-3)
    product = Int8Product(weight, bias).adapted(a, b)
    assert (product(x) - exact).std() < 0.025 * exact.std()
    assert all(torch.equal(product(x[:rows]), product(x)[:rows]) for rows in (1, 7, 40))
    assert torch.equal(product(torch.zeros(1, 640))[0], bias)


@needs_int8
def test_sums_of_the_largest_bytes_do_not_overflow_without_vnni():
    script = """
import torch
from catgan.models.pretrained.linear import Int8Product
x = torch.zeros(1, 64)
x[0, :2] = 1  # The rotation spreads these evenly, so that every byte is as large as it can be.
print(Int8Product(torch.cat([x, -x]), None)(x).round(decimals=1).tolist())
"""
    variables = os.environ | {"FBGEMM_ENABLE_INSTRUCTIONS": "AVX2"}
    output = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
    assert output.strip() == "[[2.0, -2.0]]"


@needs_int8
def test_a_state_is_the_same_to_the_bit_in_a_padded_batch_and_through_the_cache(model):
    network, ids = model.network, torch.arange(7 * 40).view(7, 40)
    cache = KeyValueCache(network.model.config, 1, 9)
    steps = [network.states(part, cache) for part in ids[2:3, :9].split([3, 1, 4, 1], 1)]
    assert torch.equal(torch.cat(steps, 1), network.states(ids)[2:3, :9])


def test_without_avx2_float32_is_used_and_int8_refused(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    monkeypatch.delenv("CATGAN_PRECISION", raising=False)
    assert fastest(CPU) is FloatProduct
    monkeypatch.setenv("CATGAN_PRECISION", "int8")
    with pytest.raises(CatGANError, match="needs a processor"):
        fastest(CPU)
