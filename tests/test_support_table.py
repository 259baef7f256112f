import pytest

from tools import support_table

PAGE = support_table.TARGET.read_text(encoding="utf-8")


@pytest.mark.parametrize("chip", support_table.CHIPS)
def test_the_page_is_what_the_router_says(chip):
    assert support_table.section(chip) in PAGE, "run `make support-table`"


def test_the_page_states_the_tolerances_of_the_records():
    assert PAGE.startswith(support_table.document([]))
