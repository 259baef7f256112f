"""Plain NumPy programs from ten fields give NumPy's results with their import changed."""

from pathlib import Path

import numpy as np
import pytest

import aclnn_array as xp
from tests import support

PROGRAMS = {path.stem: path for path in sorted((Path(__file__).parent / "programs").glob("*.py"))}
# The known differences that take one more edit: dtypes cannot be called, and there is no `poly1d`.
EDITS = {
    "image_edges": {"np.uint8(np.dot(": "np.astype(np.dot(", "1e-9)": "1e-9, np.uint8)"},
    "neural_network": {"np.float32(0.5)": "numpy.float32(0.5)"},
    "seismogram": {
        "np.poly1d(np.polyfit(t, trace, 1))(t)": "np.polyval(np.polyfit(t, trace, 1), t)"
    },
}
# Eigenvectors have no fixed sign, and a partition has no fixed order.
UNSPECIFIED = {"quantum_well": {"states"}, "optimisation": {"best"}}


def run(name, module, edits):
    source = PROGRAMS[name].read_text().replace("import numpy as np", f"import {module} as np")
    for old, new in edits.items():
        source = source.replace(old, new)
    variables = {"numpy": np}
    state = np.random.get_state()
    try:
        with np.printoptions():
            exec(compile(source, PROGRAMS[name], "exec"), variables)
    finally:
        np.random.set_state(state)
    return variables


@pytest.mark.parametrize("place", ["cpu", "sim:a2"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gives_numpys_results(name, place, capsys):
    expected, printed = run(name, "numpy", {}), capsys.readouterr().out
    # The parameters of a random draw go to the host.
    transfers = "allow" if name == "genetic_drift" else "error"
    with xp.use_device(place), xp.options(implicit_transfer=transfers):
        actual = run(name, "aclnn_array", EDITS.get(name, {}))
    assert capsys.readouterr().out == printed
    for variable, theirs in expected.items():
        if not isinstance(theirs, np.ndarray | np.generic):
            continue
        ours = actual[variable]
        if variable == "h":  # The step of `linspace` is a Python float.
            assert ours == theirs
            continue
        assert type(ours) is xp.Array, variable
        assert (str(ours.device), ours.dtype, ours.shape) == (
            str(xp.Device(place)),
            theirs.dtype,
            theirs.shape,
        ), variable
        if variable in UNSPECIFIED.get(name, ()):
            continue
        tolerance = {"f": 1e-5, "d": 1e-10, "D": 1e-10}.get(theirs.dtype.char, 0)
        np.testing.assert_allclose(xp.asnumpy(ours), theirs, tolerance, tolerance, err_msg=variable)
    support.assert_sound(xp.Device(place))


@pytest.mark.parametrize("name", EDITS)
def test_a_program_that_needs_an_edit_stops_without_it(name):
    with (
        xp.use_device("cpu"),
        pytest.raises((AttributeError, TypeError), match=r"numpy\.poly|not callable"),
    ):
        run(name, "aclnn_array", {})
