"""Every kernel test runs on each CPU instruction set, on emulated CUDA, and on a GPU if any."""

import importlib.util
import subprocess
import sysconfig
from pathlib import Path

import pybind11
import pytest
import torch

from mmkgc_dgl.ops import native

HERE = Path(__file__).parent
CSRC = HERE.parents[1] / "csrc"
REGISTER_WIDTHS = {"portable": 4, "avx2": 8, "avx512": 16}
GUARD_FLOATS = 256


@pytest.fixture(scope="session")
def emulated_cuda(tmp_path_factory):
    """The CUDA sources, built by the host compiler against `emulation/cuda_runtime.h`."""
    library = tmp_path_factory.mktemp("emulation") / "emulated.so"
    includes = [HERE / "emulation", pybind11.get_include(), sysconfig.get_path("include")]
    command = ["c++", "-std=c++17", "-O1", "-shared", "-fPIC", "-fvisibility=hidden"]
    command += ["-DMMKGC_CUDA", "-DMMKGC_MODULE=emulated", *(f"-I{path}" for path in includes)]
    command += ["-x", "c++", CSRC / "bindings.cpp", CSRC / "cuda/launch.cu", "-o", library]
    subprocess.run(command, check=True)
    spec = importlib.util.spec_from_file_location(library.stem, library)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.cuda


def _launch_emulated(kernels, kernel, fields):
    """Launch with scratch that poisons any read before a write, and shows any overrun."""
    held = []

    def allocate(floats):
        held.append(torch.full((floats + GUARD_FLOATS,), torch.nan))
        held[-1][floats:] = 7
        return held[-1].data_ptr()

    getattr(kernels, kernel)(0, 0, allocate, fields)
    assert all((scratch[-GUARD_FLOATS:] == 7).all() for scratch in held)


@pytest.fixture(params=[*REGISTER_WIDTHS, "emulated-cuda", "cuda"])
def device(request, monkeypatch):
    """The device to put tensors on, with the kernels of one backend behind it."""
    if request.param == "cuda":
        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")
        assert native.serves(torch.device("cuda"))
        return torch.device("cuda")
    assert native.serves(torch.device("cpu")), "the extension is not built"
    if request.param == "emulated-cuda":
        kernels = request.getfixturevalue("emulated_cuda")
        monkeypatch.setattr(
            native, "_launch_on_cpu", lambda *call: _launch_emulated(kernels, *call)
        )
    elif REGISTER_WIDTHS[request.param] > native._register_width:
        pytest.skip(f"this CPU has no {request.param}")
    else:
        monkeypatch.setattr(native, "_register_width", REGISTER_WIDTHS[request.param])
    return torch.device("cpu")
