"""A sample of the tests that SciPy and scikit-learn install. `make library-suites` runs all."""

import re

import pytest

from tools.library_suites import suite_modules


@pytest.mark.parametrize(
    ("library", "module", "device", "count"),
    [("scipy", "test_logsumexp", "cpu", 400), ("sklearn", "test_naive_bayes", "sim:a2", 8)],
)
def test_a_sample_passes(run_python, library, module, device, count):
    done = run_python(f"""
        import sys
        from tools.library_suites import main

        sys.exit(main({[library, "--only", module, "--device", device]}))
    """)
    assert re.search(rf"\b{count} passed", done.stdout), done.stdout


@pytest.mark.parametrize(("library", "count"), [("scipy", 56), ("sklearn", 30)])
def test_every_module_with_such_cases_is_found(library, count):
    assert len(suite_modules(library)) == count
