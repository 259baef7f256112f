"""Seeded random programs that read and change nested state, which also changes between calls."""

import collections
import random
import types
import warnings

import numpy as np
import pytest

import aclnn_array as xp

PRELUDE = """
class Slots:
    __slots__ = ("a", "b")
    def __init__(self, a, b):
        self.a, self.b = a, b
def first(pair):
    return pair[0]
"""
# How to make each container of two values, and the ways to name one of them.
CONTAINERS = [
    ("[{}, {}]", ["{}[0]", "{}[-1]"]),
    ("dict(a={}, b={})", ["{}['a']", "{}['b']"]),
    ("Namespace(a={}, b={})", ["{}.a", "{}.b"]),
    ("Slots({}, {})", ["{}.a", "{}.b"]),
    ("deque([{}, {}])", ["{}[0]", "{}[1]"]),
    ("type('C', (), dict(a={}, b={}))", ["{}.a", "{}.b"]),
]
LEAVES = ["{}.0", "{}.0", "{}", "xp.full(2, {}.0)", "np.full(2, {}, 'float32')"]
# Other ways to read what a path ends in.
READERS = {
    "[0]": ["first({})", "[*{}][0]", "next(iter({}))"],
    "['a']": ["{}.get('a')", "dict({})['a']", "[*{}.values()][0]"],
    ".a": ["getattr({}, 'a')", "operator.attrgetter('a')({})"],
}


class Tree:
    def __init__(self, choose, path, depth):
        self.path, self.choose, self.children = path, choose, []
        if depth and (path == "state" or choose.random() < 0.8):
            self.form, steps = choose.choice(CONTAINERS)
            self.children = [Tree(choose, step.format(path), depth - 1) for step in steps]
        else:
            self.form = choose.choice(LEAVES)

    def fresh(self):
        """The source of a new value of this shape."""
        parts = [child.fresh() for child in self.children] or [self.choose.randrange(1, 9)]
        return self.form.format(*parts)

    def nodes(self):
        return [self, *(node for child in self.children for node in child.nodes())]

    def read(self):
        for end, forms in READERS.items():
            if self.path.endswith(end) and self.choose.random() < 0.4:
                return self.choose.choice(forms).format(self.path.removesuffix(end))
        return self.path


def lines_of(choose, leaves):
    for _ in range(choose.randint(2, 4)):
        a, b = choose.choices(leaves, k=2)
        scalars = [leaf for leaf in leaves if "full" not in leaf.form] or [None]
        number = choose.choice(scalars)
        reads = [f"x = x * 2 + {a.read()}", f"x = x - {a.read()} * {b.read()}"]
        if number:
            reads.append(f"x = x + 1 if {number.read()} > 4 else -x")
        writes = [f"{a.path} += 1; x = x + {a.read()}", f"{a.path} = {a.fresh()}"]
        yield choose.choice(writes if choose.random() < 0.15 else reads)


def plain(x):
    return type(x), x.tolist() if hasattr(x, "tolist") else x


@pytest.mark.parametrize(("device", "seeds"), [("cpu", range(120)), ("sim:a2", range(120, 130))])
def test_compiled_and_eager_calls_agree(device, seeds):
    compiled_through = 0
    for seed in seeds:
        choose = random.Random(seed)
        nodes = Tree(choose, "state", 3).nodes()
        leaves = [node for node in nodes if not node.children]
        body = "".join(f"\n    {line}" for line in lines_of(choose, leaves))
        source = (
            f"{PRELUDE}import operator\nstate = {nodes[0].fresh()}\ndef f(x):{body}\n    return x"
        )
        names = {"xp": xp, "np": np, "Namespace": types.SimpleNamespace, "deque": collections.deque}
        spaces = [{**names}, {**names}]
        with (
            xp.use_device(device),
            xp.options(default_float="float32"),
            warnings.catch_warnings(record=True, action="always") as seen,
        ):
            for space in spaces:
                exec(source, space)
            functions = xp.compile(spaces[0]["f"]), spaces[1]["f"]
            for call in range(8):
                node = choose.choice(nodes if choose.random() < 0.3 else leaves)
                in_place = "full" in node.form and choose.random() < 0.5
                change = f"{node.path}{'[...]' * in_place} = {node.fresh()}"
                outcomes = []
                for f, space in zip(functions, spaces, strict=True):
                    exec(change if call % 3 else "", space)
                    result = f(xp.full(2, float(call)))
                    outcomes.append([*map(plain, [result, *(eval(x.path, space) for x in leaves)])])
                assert outcomes[0] == outcomes[1], f"{source}\n# Before call {call}: {change}"
        assert len(seen) <= (" += " in body or "\n    state" in body), source
        compiled_through += not seen
    assert compiled_through > len(seeds) / 2
