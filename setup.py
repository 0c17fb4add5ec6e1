"""Builds the extension with ninja. It links no torch, so one binary serves every torch version."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import ninja
import pybind11
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCES = Path(__file__).resolve().parent / "csrc"
IS_MAC = sys.platform == "darwin"
OPENMP = [] if IS_MAC else ["-fopenmp"]

# Floats per register, and the flags that allow it. Narrowest first: where two objects hold the same
# inline function the linker keeps the first, which must be one that every CPU can run.
REGISTERS: dict[int, list[str]] = {4: []}
if platform.machine() == "x86_64":
    REGISTERS[8] = ["-mavx2", "-mfma"]
    REGISTERS[16] = [*REGISTERS[8], "-mavx512f", "-mavx512dq", "-mavx512vl"]


def find_nvcc() -> str | None:
    """The CUDA compiler, unless MMKGC_CUDA=0. MMKGC_CUDA=1 insists on one."""
    wanted = os.environ.get("MMKGC_CUDA")
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    nvcc = shutil.which("nvcc", path=toolkit) or shutil.which("nvcc")
    if wanted == "1" and nvcc is None:
        sys.exit("MMKGC_CUDA=1, but nvcc is neither under CUDA_HOME nor on the PATH")
    return None if wanted == "0" else nvcc


def cuda_architectures() -> list[str]:
    """Machine code for each listed generation, and PTX that newer cards compile on first use."""
    generations = os.environ.get("MMKGC_CUDA_ARCHS", "75 80 90").split()
    flags = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in generations]
    return [*flags, f"-gencode=arch=compute_{generations[-1]},code=compute_{generations[-1]}"]


def write_build_file(folder: Path, library: Path) -> None:
    """Describe the objects and their link in `folder`/build.ninja."""
    nvcc = find_nvcc()
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    common = [*compiler, "-std=c++17", "-O3", "-fPIC", "-fvisibility=hidden", "-fno-math-errno"]
    bindings = [
        *common,
        "-O1",
        f"-I{pybind11.get_include()}",
        f"-I{sysconfig.get_path('include')}",
        "-DMMKGC_MODULE=_kernels",
        "-DMMKGC_CPU",
        *(["-DMMKGC_CUDA"] if nvcc else []),
    ]
    objects = {"bindings.o": ("bindings.cpp", bindings)}
    objects["process.o"] = ("cpu/process.cpp", [*common, *OPENMP])
    for width, flags in REGISTERS.items():
        command = [*common, *OPENMP, *flags, "-ffp-contract=fast", f"-DMMKGC_WIDTH={width}"]
        objects[f"cpu{width}.o"] = ("cpu/launch.cpp", command)
    link = [*compiler, "-shared", *OPENMP, *(["-undefined", "dynamic_lookup"] if IS_MAC else [])]
    if nvcc:
        host = ["-ccbin", compiler[-1], "-Xcompiler=-fPIC,-fvisibility=hidden"]
        command = [nvcc, "-std=c++17", "-O3", "--threads=0", *host, *cuda_architectures()]
        objects["cuda.o"] = ("cuda/launch.cu", command)
        link = [nvcc, "-shared", "--cudart=static", *host, "-Xcompiler=-fopenmp"]

    with (folder / "build.ninja").open("w") as file:
        writer = ninja.Writer(file)
        writer.rule("compile", "$tool -MD -MF $out.d -c $in -o $out", depfile="$out.d")
        writer.rule("link", "$tool $in -o $out")
        for name, (source, command) in objects.items():
            tool = ninja.escape(shlex.join(command))
            writer.build(name, "compile", str(SOURCES / source), variables={"tool": tool})
        tool = ninja.escape(shlex.join(link))
        writer.build(str(library), "link", list(objects), variables={"tool": tool})


class NinjaBuild(build_ext):
    """Hands the whole extension to ninja."""

    def build_extension(self, ext: Extension) -> None:
        """Compile and link `ext` where setuptools expects it."""
        folder = Path(self.build_temp)
        folder.mkdir(parents=True, exist_ok=True)
        write_build_file(folder, Path(self.get_ext_fullpath(ext.name)).resolve())
        subprocess.run(
            [shutil.which("ninja") or Path(ninja.BIN_DIR, "ninja"), "-C", folder], check=True
        )


setup(ext_modules=[Extension("mmkgc_dgl.ops._kernels", [])], cmdclass={"build_ext": NinjaBuild})
