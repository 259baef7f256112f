import pytest

from tools import support_table

PAGE = support_table.TARGET.read_text(encoding="utf-8")


@pytest.mark.parametrize("chip", [x for x in support_table.CHIPS if x != support_table.OWN])
def test_the_page_is_what_the_router_says(chip):
    assert support_table.section(chip) in PAGE, "run `make support-table`"


@pytest.mark.usefixtures("own")  # It skips where the simulator has no compiler.
def test_a_sample_of_the_routes_with_our_own_kernels():
    """Each function is lowered for each dtype, so all of them would take half a minute."""
    chip, names = support_table.OWN, ["add", "div", "isposinf", "linalg.inv", "sort", "sqrt", "sum"]
    table = PAGE.partition(f"## {support_table.CHIPS[chip]}\n")[2].partition("## ")[0]
    for name, marks in support_table.marks_of(chip, names).items():
        assert support_table.line(f"`{name}`", *marks) in table, "run `make support-table`"


def test_the_page_states_the_tolerances_of_the_records():
    assert PAGE.startswith(support_table.document([]))
