import pytest

from tools import support_table, tolerances

PAGE = support_table.TARGET.read_text(encoding="utf-8")
LISTED = support_table.marks_in(PAGE)


@pytest.mark.parametrize("chip", [x for x in support_table.CHIPS if x != support_table.OWN])
def test_the_page_is_what_the_router_says(chip):
    assert LISTED[chip] == support_table.rows_of(chip), "run `make support-table`"


@pytest.mark.usefixtures("own")  # It skips where the simulator has no compiler.
def test_a_sample_of_the_routes_with_our_own_kernels():
    """Each function is lowered for each dtype, so all of them would take half a minute."""
    chip, names = support_table.OWN, ["add", "div", "isposinf", "linalg.inv", "sort", "sqrt", "sum"]
    listed = {name: LISTED[chip][name] for name in names}
    assert listed == support_table.rows_of(chip, names), "run `make support-table`"


def test_the_rest_of_the_page_is_up_to_date():
    assert support_table.document(LISTED) == PAGE, "run `make support-table`"
    assert tolerances.document() == tolerances.TARGET.read_text("utf-8"), "run `make support-table`"
