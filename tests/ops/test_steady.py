import platform
import resource

import pytest
import torch

from mmkgc_dgl.ops.steady import steady_cpu

CPU = torch.device("cpu")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 is slow over denormals")
def test_every_thread_flushes_denormals_inside_and_none_after():
    small = torch.full((1 << 20,), 1e-30)
    with steady_cpu(CPU):
        inside = small * 1e-10
    assert not inside.any()
    assert (small * 1e-10).all()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="tunes glibc's malloc")
def test_large_tensors_are_not_faulted_in_again():
    def faults_of_a_large_tensor():
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        torch.ones(1 << 24)
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    with steady_cpu(CPU):
        inside = min(faults_of_a_large_tensor() for _ in range(12))
    assert inside < faults_of_a_large_tensor()
