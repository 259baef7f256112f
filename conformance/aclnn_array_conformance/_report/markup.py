"""The page is built as a tree, so that text from files can only ever be text."""

from __future__ import annotations

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from aclnn_array_conformance._choices import printable
from aclnn_array_conformance._report.reading import Place


def _shown(text: str) -> str:
    return text if text.isprintable() else printable(text, lines=True)


def tag(name: str, /, *children: Element | str | None, **attributes: object) -> Element:
    """`name` may carry classes, as in "td.number". An attribute's `_` is written as `-`."""
    name, *classes = name.split(".")
    attributes["class"] = " ".join(classes) or None
    element = Element(
        name, {k.replace("_", "-"): _shown(str(v)) for k, v in attributes.items() if v is not None}
    )
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + _shown(child)
        elif child:
            element.text = (element.text or "") + _shown(child)
    return element


def badge(word: str, shown: bool = True) -> Element | None:
    return tag(f"span.badge.{word}", word) if shown else None


def place_name(place: Place) -> Element:
    marks = badge("simulated", place.simulated), badge("partial", place.partial)
    return tag("span.place", tag("b", place.device), " ", tag("span.file", place.file), *marks)


def table(heads: Iterable[Element], rows: Iterable[Element], **attributes: object) -> Element:
    whole = tag("table", tag("thead", tag("tr", *heads)), tag("tbody", *rows), **attributes)
    return tag("div.scroll", whole, tabindex=0)


def filters(dtypes: Iterable[str], **shows: str) -> Element:
    """The controls of the section that holds them. `shows` gives a label for each mark."""

    def select(label: str, name: str, options: dict[str, str]) -> Element:
        choices = (tag("option", text, value=key) for key, text in ({"": "all"} | options).items())
        return tag("label", label, tag("select", *choices, name=name))

    return tag(
        "div.filters",
        tag("label", "Operation", tag("input", type="search", name="text", placeholder="div, inv")),
        select("Dtype", "dtype", {dtype: dtype for dtype in dtypes}),
        select("Show", "mark", shows),
        tag("output", aria_live="polite"),
    )


def figure(number: float) -> str:
    """About three digits."""
    return f"{number:,.0f}" if 100 <= number < 1e7 else f"{number:.3g}"
