"""How a definition becomes public. `make names` reads the marks and writes every list of names."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, overload

from aclnn_array._core.signatures import show_signature

_T = TypeVar("_T")

#: The public functions and classes that have been imported, by names such as "linalg.inv".
#: `_api.extensions` imports the rest.
PUBLIC: dict[str, Any] = {}


@overload
def public(definition: _T, /) -> _T: ...
@overload
def public(*, module: str = "", name: str = "", also: str = "") -> Callable[[_T], _T]: ...
def public(definition: Any = None, /, *, module: str = "", name: str = "", also: str = "") -> Any:
    """Export a function or class from `aclnn_array`, or from its submodule `module`.

    `name` replaces its own name, and `also` lists further ones, as in "invert linalg.matmul".
    Other objects are exported by assignment: `r_ = public(_Joiner())`.
    """

    def mark(definition: _T) -> _T:
        if isinstance(definition, FunctionType | type):
            _rehome(definition, f"aclnn_array.{module}".rstrip("."), name or definition.__name__)
            for path in (f"{module}.{definition.__qualname__}".lstrip("."), *also.split()):
                PUBLIC[path] = definition
        return definition

    return mark if definition is None else mark(definition)


def _is_private(definition: Any) -> bool:
    module = str(definition.__module__)
    return module.startswith("aclnn_array.") and "._" in module and not module.endswith("._pickles")


def _rehome(definition: Any, module: str, name: str) -> None:
    """Pickles name a definition by these two attributes, so they must be ones that will stay."""
    definition.__module__, definition.__qualname__ = module, name
    if isinstance(definition, type):
        for base in definition.__mro__:
            for attribute, member in vars(base).items():
                is_method = type(member) is FunctionType and _is_private(member)
                if is_method and getattr(definition, attribute) is member:
                    _rehome(member, module, f"{name}.{attribute}")
    else:
        show_signature(definition)


def mark_imported(namespace: dict[str, Any], *names: str) -> None:
    """`public`, for what a public module imports by hand from the layers below `_api`."""
    module = namespace["__name__"].partition(".")[2]
    for name in names:
        found = namespace[name]
        if isinstance(found, FunctionType | type) and _is_private(found):
            public(module=module)(found)
