"""Timing, peak memory, and the options and outputs that every benchmark shares."""

import argparse
import json
import multiprocessing
import platform
import statistics
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch.profiler import ProfilerActivity, profile

from mmkgc_dgl.devices import choose_device
from mmkgc_dgl.ops.native import describe_backend

Row = dict[str, Any]
Work = Callable[[], object]


def parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with `--device`, `--csv` and `--json`."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--device", default="cpu", type=choose_device)
    options.add_argument("--csv", type=Path, help="also write the rows here")
    options.add_argument("--json", action="store_true", help="print JSON instead of a table")
    return options


def elapsed(work: Work, device: torch.device) -> float:
    """The seconds that one call takes, to the end of whatever it queues on a GPU."""
    synchronise = torch.get_device_module(device).synchronize
    synchronise(device)
    started = time.perf_counter()
    work()
    synchronise(device)
    return time.perf_counter() - started


def race(
    contenders: Mapping[str, Work], device: torch.device, rounds: int = 3, turn: float = 0.1
) -> dict[str, float]:
    """Each contender's median seconds a call, after a warm-up.

    They take turns, of at least `turn` seconds, so that a slow spell of the machine hits them all.
    """
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for work in contenders.values():
        work()
    for _ in range(rounds):
        for name, work in contenders.items():
            deadline = time.perf_counter() + turn
            times[name].append(elapsed(work, device))
            while time.perf_counter() < deadline:
                times[name].append(elapsed(work, device))
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def peak_tensor_bytes(work: Work, device: torch.device) -> int:
    """The most memory that the tensors of one call hold at once, beyond what was held before."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        work()
        return torch.cuda.max_memory_allocated(device) - before
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as trace:
        work()
    assert trace.profiler is not None
    events = [e for e in trace.profiler.kineto_results.events() if e.name() == "[memory]"]
    changes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    return int(torch.tensor([0, *changes]).cumsum(0).max())


def peak_gigabytes(device: torch.device) -> float:
    """The most that this process has held: on a GPU in tensors, on the CPU resident (Linux)."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device) / 1e9
    # Not getrusage, whose figure a new process inherits from its parent.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e9


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """What `function` returns in a fresh interpreter, whose peak memory is then its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def machine(device: torch.device) -> Row:
    """What a figure was measured on."""
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else _cpu_name()
    return {
        "device": name,
        "threads": torch.get_num_threads(),
        "backend": describe_backend(device),
        "torch": torch.__version__,
    }


def _cpu_name() -> str:
    return torch.cpu.get_capabilities().get("cpu_name") or platform.machine()


def report(rows: list[Row], options: argparse.Namespace) -> None:
    """Print the rows, and write them as CSV if asked. As JSON, a single row is a bare object."""
    where = machine(options.device)
    labelled = [row | where for row in rows]
    if options.csv:
        options.csv.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(labelled).to_csv(options.csv, index=False, float_format="%.4g")
    if options.json:
        print(json.dumps(labelled[0] if len(rows) == 1 else labelled, indent=2))
    else:
        print(", ".join(f"{name}: {value}" for name, value in where.items()))
        print(pd.DataFrame(rows).to_string(index=False, float_format="%.4g".__mod__))
