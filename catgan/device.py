"""The one place that chooses between CPU and CUDA, and the precision on each."""

import ctypes
import os
import platform

import torch

from catgan.errors import CatGANError, one_of, whole_number


def choose_device(name: str = "auto") -> torch.device:
    name = one_of("device", name, ("auto", "cpu", "cuda"))
    if name == "cuda" and not torch.cuda.is_available():
        raise CatGANError("This PyTorch finds no CUDA device. Use the device 'cpu' or 'auto'.")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def fast_products(device: torch.device, wanted: bool = True) -> torch.autocast:
    """Run matrix products in bfloat16 where the hardware has it, which about halves their time."""
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_bfloat16(device))


def tune_process(threads: int | None = None) -> None:
    """Process-wide settings for a program that does nothing but run our models."""
    if threads:
        torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # Have malloc reuse freed tensors. By default it hands them back to the system, and
        # faulting their pages in again takes longer than the arithmetic on them.
        trim_threshold, mmap_threshold, arena_max = -1, -3, -8
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 128 << 20)
        mallopt(trim_threshold, 256 << 20)
        mallopt(arena_max, 1)  # Or each of a server's threads would keep that much to itself.


def use_threads(threads: int | None) -> None:
    """Tune a library caller's process, but only if they name a number of threads."""
    if threads is not None:
        tune_process(whole_number("The number of threads", threads, 1, 1024))


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return f"{name}, {torch.get_num_threads()} of {os.cpu_count()} threads"
