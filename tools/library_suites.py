"""Runs the Array API tests that SciPy and scikit-learn install, on our arrays.

python -m tools.library_suites {scipy,sklearn} [--device sim:a2] [--sample] [pytest's options]

Neither library has a switch for a namespace that it does not know, so this module is also a pytest
plugin. It relies on private names of the versions that the `test` extra pins.
"""

from __future__ import annotations

import argparse
import os
import sys
from typing import Any

import pytest

import aclnn_array as xp

NAME = xp.__name__
SELECTIONS = {"scipy": ["-m", "array_api_backends and not slow"], "sklearn": ["-k", NAME]}
MODULES = {
    "scipy": [
        "scipy.fft",
        "scipy.differentiate",
        "scipy.stats.tests.test_stats",
        "scipy.special.tests.test_logsumexp",
        "scipy.integrate.tests.test_tanhsinh",
        "scipy.optimize.tests.test_chandrupatla",
    ],
    "sklearn": [
        "sklearn.decomposition.tests.test_pca",
        "sklearn.linear_model.tests.test_ridge",
        "sklearn.linear_model.tests.test_logistic",
        "sklearn.preprocessing.tests.test_data",
        "sklearn.metrics.tests.test_common",
        "sklearn.mixture.tests.test_gaussian_mixture",
        "sklearn.tests.test_naive_bayes",
    ],
}
SAMPLES = {
    "scipy": ["scipy.special.tests.test_logsumexp"],
    "sklearn": ["sklearn.tests.test_naive_bayes"],
}


class ScipyPlugin:
    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc: Any) -> None:
        if "xp" in metafunc.fixturenames:
            # Once it knows our name, SciPy skips the tests that are for NumPy alone.
            sys.modules["scipy.conftest"].xp_known_backends.add(NAME)
            ours = pytest.param(xp, id=NAME, marks=pytest.mark.array_api_backends)
            metafunc._arg2fixturedefs["xp"][-1].params = [ours]

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        reason = "SciPy's fixture adds a list to the tuple that devices() gives since 2025.12"
        for item in items:
            if "devices" in item.fixturenames:
                item.add_marker(pytest.mark.xfail(reason=reason, raises=TypeError, strict=True))


class SklearnPlugin:
    def pytest_configure(self) -> None:
        import sklearn.utils._array_api as support  # type: ignore[import-untyped]

        cases = [(NAME, None, "float64"), (NAME, None, "float32")]
        support.yield_namespaces = lambda include_numpy_namespaces=True: iter([NAME])
        support.yield_namespace_device_dtype_combinations = lambda include_numpy_namespaces=True: (
            iter(cases)
        )


def main(command: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("library", choices=MODULES)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--sample", action="store_true", help="run only a few quick modules")
    given, for_pytest = parser.parse_known_args(command)
    os.environ["SCIPY_ARRAY_API"] = "1"
    xp.set_default_device(given.device)
    # The libraries' compiled parts need the host, and some of their tests forbid any warning.
    xp.set_options(fallback="allow", implicit_transfer="allow")
    modules = (SAMPLES if given.sample else MODULES)[given.library]
    plugin = ScipyPlugin() if given.library == "scipy" else SklearnPlugin()
    isolated = ["-c", os.devnull, "--rootdir", sys.prefix, "-p", "no:cacheprovider"]
    arguments = ["-q", *isolated, *SELECTIONS[given.library], *for_pytest, "--pyargs", *modules]
    return pytest.main(arguments, plugins=[plugin])


if __name__ == "__main__":
    sys.exit(main())
