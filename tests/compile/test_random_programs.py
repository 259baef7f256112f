import pytest

import aclnn_array as xp
from tests.compile.random_programs import check_program


@pytest.mark.parametrize("block", range(4))
def test_random_programs_on_the_cpu(block):
    with xp.use_device("cpu"):
        for seed in range(100 * block, 100 * block + 100):
            check_program(seed, length=4 + seed % 20)


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_on_an_a2(seed, a2):
    check_program(seed)


@pytest.mark.filterwarnings("ignore:program runs eagerly")
def test_random_programs_on_every_chip(device):
    for seed in range(100, 104):
        check_program(seed, strict=False)  # Older chips take some host routes.
