"""`aclnn_array.numpy` has every name of NumPy's, and the manual's table says where each works."""

import importlib
import inspect
import pickle

import numpy as np
import pytest

import aclnn_array.numpy as anp
from aclnn_array._api.mirror.modules import MIRRORED, in_numpy, public_names
from tools import numpy_names


def test_the_page_is_what_the_namespace_says():
    if not np.__version__.startswith(f"{numpy_names.RELEASE}."):
        pytest.skip(f"the page lists the names of NumPy {numpy_names.RELEASE}")
    assert numpy_names.TARGET.read_text("utf-8") == numpy_names.document(), "run `make names`"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("path", MIRRORED)
def test_every_name_is_there_and_its_functions_pickle(path):
    module = importlib.import_module(f"aclnn_array.numpy.{path}".rstrip("."))
    assert module.__all__ == public_names(in_numpy(path))
    for name in module.__all__:
        found = getattr(module, name)
        if inspect.isfunction(found) and path != "random":
            assert pickle.loads(pickle.dumps(found)) is found


def test_other_submodules_are_numpys_own():
    for path in ("ma", "typing", "lib.recfunctions", "ma.core"):
        ours, theirs = (importlib.import_module(f"{x}numpy.{path}") for x in ("aclnn_array.", ""))
        assert ours is theirs
    assert importlib.import_module("aclnn_array.numpy.emath") is anp.lib.scimath
    assert (anp.abs, anp.float32) == (anp.absolute, np.float32)


def test_importing_it_changes_only_the_default_of_scalars(run_python):
    script = """
        import aclnn_array as xp
        from aclnn_array.numpy import *
        def is_mutable():
            total = kept = ones(2, device="cpu").sum()
            total += 1
            return total is kept
        print(is_mutable(), compile.__module__)
        with xp.options(scalars="mutable"):
            print(is_mutable())
    """
    assert run_python(script).stdout.split() == ["False", "builtins", "True"]
