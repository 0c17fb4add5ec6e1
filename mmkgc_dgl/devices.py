"""Turns a device's name into a device that exists."""

import re

import torch

from mmkgc_dgl.errors import InputError


def choose_device(name: str) -> torch.device:
    """`cpu`, `cuda`, `cuda:N`, or `auto` for a GPU if there is one."""
    name = str(name).lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    if not (match := re.fullmatch(r"cuda(?::(\d+))?", name)):
        raise InputError(f"unknown device {name!r}; choose cpu, cuda, cuda:N or auto")
    if int(match[1] or 0) >= (gpus := torch.cuda.device_count()):
        raise InputError(f"device {name!r} is not available: torch sees {gpus} GPUs")
    torch.cuda.init()
    return torch.device("cuda", int(match[1]) if match[1] else torch.cuda.current_device())
