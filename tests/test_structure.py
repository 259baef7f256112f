"""What import-linter cannot see: circles at run time, lazy imports included."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = [ROOT / "aclnn_array", *ROOT.glob("backends/aclnn*"), *ROOT.glob("conformance/aclnn*")]


def modules_of(package):
    for path in package.rglob("*.py"):
        parts = path.relative_to(package.parent).with_suffix("").parts
        yield ".".join(parts).removesuffix(".__init__"), ast.parse(path.read_text(encoding="utf-8"))


def run_time_nodes(node):
    yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from run_time_nodes(child)


def imported_by(nodes, known):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in known else node.module for name in names)


def lazily_imported_by(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("lazy_module"):
            yield ast.literal_eval(node.args[0])
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("lazy_names"):
            yield from ast.literal_eval(node.args[1]).keys() - {"aclnn_array"}


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)
def test_no_modules_import_each_other_in_a_circle(package):
    trees, graph = dict(modules_of(package)), defaultdict(set)
    for name, tree in trees.items():
        needed = {*imported_by(run_time_nodes(tree), trees), *lazily_imported_by(tree)}
        graph[name] = needed & trees.keys() - {name}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)
def test_each_lazy_import_of_ours_is_shown_to_the_linter(package):
    trees = dict(modules_of(package))
    for name, tree in trees.items():
        ours = {module for module in lazily_imported_by(tree) if module.startswith("aclnn_array")}
        assert ours <= set(imported_by(ast.walk(tree), ours)), name
