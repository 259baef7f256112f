"""Runs the Array API tests that SciPy and scikit-learn install, on our arrays.

python -m tools.library_suites {scipy,sklearn} [--device sim:a2] [--only REGEX] [pytest's options]

Neither library has a switch for a namespace that it does not know, so this module is also a pytest
plugin. It relies on private names of the versions that the `test` extra pins.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
from importlib import resources
from pathlib import Path
from typing import Any

import pytest

import aclnn_array as xp

NAME = xp.__name__
SELECTIONS = {"scipy": ["-m", "array_api_backends and not xslow"], "sklearn": ["-k", NAME]}
# What a test file says if it has cases for each namespace. scikit-learn's checks of every
# estimator come through parametrize_with_checks.
SIGNS = {
    "scipy": r"def test\w*\([^)]*\bxp\b",
    "sklearn": r"yield_namespace|parametrize_with_checks\(\s*list\(_tested_estimators",
}
# Tests that ask for more than the standard does. One that starts to pass fails the run.
EXPECTED_FAILURES = {
    "TestContainsNaN.test_array_api_lazy": "it takes any library that it does not know for lazy",
    "TestNdimageFilters.test_rank17": "our arrays cannot be made read-only",
    "TestVectorizedFilter.test_input_validation": "it lists each library's wording of an error",
    "test_randomized_range_finder_array_api_compliance": "it expects LAPACK's signs from qr",
}


def suite_modules(library: str) -> list[str]:
    """The installed test modules of `library` that have cases for other array libraries."""
    root = Path(str(resources.files(library)))
    return [
        ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for path in sorted(root.rglob("test_*.py"))
        if re.search(SIGNS[library], path.read_text(encoding="utf-8"))
    ]


class Plugin:
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        for item in items:
            if reason := EXPECTED_FAILURES.get(getattr(item.function, "__qualname__", "")):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


class ScipyPlugin(Plugin):
    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc: Any) -> None:
        if "xp" in metafunc.fixturenames:
            # Once it knows our name, SciPy skips the tests that are for NumPy alone.
            sys.modules["scipy.conftest"].xp_known_backends.add(NAME)
            ours = pytest.param(xp, id=NAME, marks=pytest.mark.array_api_backends)
            metafunc._arg2fixturedefs["xp"][-1].params = [ours]
        if "devices" in metafunc.fixturenames:
            # SciPy's own adds a list to what `devices()` gives, which is a tuple since 2025.12.
            fixture = metafunc._arg2fixturedefs["devices"][-1]
            fixture.func = lambda xp: [*xp.__array_namespace_info__().devices(), None]


class SklearnPlugin(Plugin):
    def pytest_configure(self) -> None:
        import sklearn.utils._array_api as support  # type: ignore[import-untyped]

        cases = [(NAME, None, "float64"), (NAME, None, "float32")]
        support.yield_namespaces = lambda include_numpy_namespaces=True: iter([NAME])
        support.yield_namespace_device_dtype_combinations = lambda include_numpy_namespaces=True: (
            iter(cases)
        )


def main(command: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("library", choices=SIGNS)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default="", help="run only the modules whose names match this")
    given, for_pytest = parser.parse_known_args(command)
    os.environ["SCIPY_ARRAY_API"] = "1"
    xp.set_default_device(given.device)
    # The libraries' compiled parts need the host, and some of their tests forbid any warning.
    xp.set_options(fallback="allow", implicit_transfer="allow")
    modules = [name for name in suite_modules(given.library) if re.search(given.only, name)]
    if not modules:
        parser.error(f"no test module of {given.library} matches {given.only!r}")
    plugin = ScipyPlugin() if given.library == "scipy" else SklearnPlugin()
    isolated = ["-c", os.devnull, "--rootdir", sys.prefix, "-p", "no:cacheprovider"]
    arguments = ["-q", *isolated, *SELECTIONS[given.library], *for_pytest, "--pyargs", *modules]
    return pytest.main(arguments, plugins=[plugin])


if __name__ == "__main__":
    sys.exit(main())
