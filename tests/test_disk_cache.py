"""The cache of compiled kernels: whatever is wrong with it costs only a compilation."""

import os

import pytest

from aclnn_array._core import disk_cache
from aclnn_array.backend.cache import cached_binary


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ACLNN_ARRAY_CACHE_DIR", str(tmp_path))


def is_compiled(source, toolchain="a chip", size=100):
    binary, calls = f"{toolchain}:{source}".encode().ljust(size), []
    assert cached_binary(toolchain, source, lambda: calls.append(1) or binary) == binary
    return bool(calls)


def test_a_kernel_is_compiled_once_for_each_toolchain():
    assert [is_compiled("a"), is_compiled("a"), is_compiled("b")] == [True, False, True]
    assert is_compiled("a", "another chip")
    assert is_compiled("pa", "a chi")


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-1],
        lambda content: content + b"\0",
        lambda content: content[:-1] + b"!",
        lambda content: content.replace(b"format 1", b"format 2"),
    ],
)
def test_a_damaged_file_is_replaced(tmp_path, damage):
    is_compiled("a")
    (path,) = tmp_path.rglob("*.bin")
    path.write_bytes(damage(path.read_bytes()))
    assert [is_compiled("a"), is_compiled("a")] == [True, False]


def test_a_file_in_the_place_of_another_is_not_believed(tmp_path):
    is_compiled("a"), is_compiled("a", "another chip")
    first, second = tmp_path.rglob("*.bin")
    contents = first.read_bytes(), second.read_bytes()
    second.write_bytes(contents[0]), first.write_bytes(contents[1])
    assert [is_compiled("a"), is_compiled("a", "another chip")] == [True, True]


def test_a_folder_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "kernels").write_text("not a folder")
    assert [is_compiled("a"), is_compiled("a")] == [True, True]


def test_the_least_recently_used_kernels_go(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "SUBFOLDERS", 1)
    monkeypatch.setattr(disk_cache, "MAX_BYTES", 35_000)
    for age, source in enumerate("cba", 1):
        is_compiled(source, size=10_000)
        newest = max(tmp_path.rglob("*.bin"), key=os.path.getmtime)
        os.utime(newest, (1000 - age, 1000 - age))
    assert not is_compiled("a", size=10_000)
    assert is_compiled("d", size=10_000)
    assert is_compiled("too large to keep", size=40_000)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.bin")) <= 35_000
    assert [is_compiled(source, size=10_000) for source in "acdb"] == [False, False, False, True]
