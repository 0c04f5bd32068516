"""Kernels are compiled on the promise that their arrays do not overlap."""

import sys
from functools import partial
from itertools import combinations

import numba
import numpy as np
import pytest
from numba.extending import is_jitted

from bgs_plugins.compiling import compile_kernels, own_specs


def arrays_in(arguments):
    for each in arguments:
        if isinstance(each, tuple):
            yield from arrays_in(each)
        elif isinstance(each, np.ndarray):
            yield each


def checked(called, kernel, *arguments):
    called.append(kernel)
    for one, other in combinations(arrays_in(arguments), 2):
        assert not np.shares_memory(one, other), kernel.__name__
    return kernel(*arguments)


@pytest.mark.parametrize("spec", own_specs(), ids=str)
def test_no_kernel_is_given_overlapping_arrays(spec, monkeypatch):
    spec.create()
    called = []
    for module in [each for name, each in sys.modules.items() if name.startswith("bgs_plugins.")]:
        for name, kernel in vars(module).items():
            if is_jitted(kernel):
                wrapper = partial(checked, called, kernel)
                wrapper._numba_type_ = numba.typeof(kernel)  # For the kernels that call it.
                monkeypatch.setattr(module, name, wrapper)
    compile_kernels(spec)
    assert called
