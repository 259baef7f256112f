"""A sample of the tests that SciPy and scikit-learn install. `make library-suites` runs them all."""

import re

import pytest

# SciPy's fixture for `test_device` adds a list to the tuple that `devices()` gives by the standard.
SAMPLES = [("scipy", ["-k", "not test_device"], 40), ("sklearn", [], 8)]


@pytest.mark.parametrize(("library", "options", "least"), SAMPLES)
def test_a_sample_passes_on_the_simulator(run_python, library, options, least):
    done = run_python(f"""
        import sys
        from tools.library_suites import main

        sys.exit(main({[library, "--sample", "--device", "sim:a2", *options]}))
    """)
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) >= least
