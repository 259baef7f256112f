"""A sample of the tests that SciPy and scikit-learn install. `make library-suites` runs all."""

import re

import pytest


@pytest.mark.parametrize(
    ("library", "device", "count"), [("scipy", "cpu", 397), ("sklearn", "sim:a2", 8)]
)
def test_a_sample_passes(run_python, library, device, count):
    done = run_python(f"""
        import sys
        from tools.library_suites import main

        sys.exit(main({[library, "--sample", "--device", device]}))
    """)
    assert re.search(rf"\b{count} passed", done.stdout), done.stdout
