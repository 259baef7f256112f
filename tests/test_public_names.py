"""Public names are a promise, so none comes or goes unnoticed."""

import inspect
import pickle
import pickletools
import re

import pytest

import aclnn_array as xp
from tests.public_names import LISTED, MODULES, ROOT, public_names, variables
from tools import public_names as tool


def test_the_public_names_are_the_listed_ones():
    assert sorted(public_names()) == LISTED.read_text().split(), "run `make names`"


def test_the_generated_lists_are_up_to_date():
    stale = [path for path, text in tool.files().items() if path.read_text("utf-8") != text]
    assert stale == [], "run `make names`"


def test_only_a_marked_definition_is_exported():
    source = """
def helper(): ...
@cache
def cached_helper(): ...
@public(also="other linalg.third")
def first(): ...
@public(module="fft", name="fifth")
def fourth(): ...
sixth_ = public(object())
"""
    found = [(x.module, x.clause, x.lazy) for x in tool._marked("aclnn_array._api.numpy.x", source)]
    assert found == [
        ("", "first", True),
        ("", "first as other", True),
        ("linalg", "first as third", True),
        ("fft", "fourth as fifth", True),
        ("", "sixth_", True),
    ]


@pytest.mark.parametrize("prefix", MODULES)
def test_a_module_shows_nothing_else(prefix):
    module = MODULES[prefix]
    for name in vars(module).keys() - module.__all__:
        is_submodule = getattr(vars(module)[name], "__name__", "") == f"{module.__name__}.{name}"
        assert name.startswith("_") or is_submodule


def test_an_extension_loads_alone_on_first_use(run_python):
    output = run_python("""
        import sys
        import aclnn_array as xp
        late = ("._api.numpy.", "._api.io.", ".linalg", ".fft", ".random", ".special")
        def loaded():
            return {x for x in sys.modules if "aclnn" in x and any(part in x for part in late)}
        print(loaded(), "einsum" in vars(xp), "einsum" in dir(xp))
        xp.einsum
        print("einsum" in vars(xp), "pad" in vars(xp), any("padding" in name for name in loaded()))
    """)
    assert output.stdout.splitlines() == ["set() False True", "True False False"]


def _modules_named_by(thing):
    texts = (argument for _, argument, _ in pickletools.genops(pickle.dumps(thing)))
    return {text for text in texts if str(text).startswith("aclnn_array")}


def test_pickles_name_only_modules_that_stay():
    modules = [module for prefix, module in MODULES.items() if prefix != "xp.backend"]
    things = [getattr(module, name) for module in modules for name in module.__all__]
    x = xp.eye(2, device="cpu")
    results = [x, x.sum(), x.device, xp.finfo("float32"), xp.iinfo("int8"), xp.unique_all(x)]
    results += [getattr(xp.linalg, name)(x) for name in ("eig", "eigh", "qr", "slogdet", "svd")]
    with xp.profile() as profile:
        results += [profile, x + x, xp.route("add", device="cpu"), xp.compile(xp.add)]
    results += [xp.memory_info("cpu"), xp.__array_namespace_info__()]
    methods = [xp.add.reduce, xp.Array.sum, xp.Array.__add__, xp.random.Generator.choice]
    staying = {"aclnn_array._pickles", *(module.__name__ for module in MODULES.values())}
    for thing in [*filter(inspect.isfunction, things), *filter(inspect.isclass, things)]:
        assert _modules_named_by(thing) <= staying, thing
        assert pickle.loads(pickle.dumps(thing)) is thing
    for thing in (*results, *methods):
        assert _modules_named_by(thing) <= staying, thing
        assert type(pickle.loads(pickle.dumps(thing))) is type(thing)


def test_the_manual_has_every_function_and_variable():
    pages = ("api", "options", "reference", "backend-interface")
    text = "".join((ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8") for name in pages)
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`(.*?)`", text))))
    names = {name for module in MODULES.values() for name in module.__all__}
    assert {*names, *variables()} - words == set()
