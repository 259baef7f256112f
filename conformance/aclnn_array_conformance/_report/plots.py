"""Plots on logarithmic axes, as inline SVG. A series has a colour and a shape."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from aclnn_array_conformance._report.markup import figure, tag

_WIDTH, _ROW, _LETTER = 360, 19, 7
_MOST_TICKS, _COLOURS, _LONGEST_LABEL = 5, 8, 22
_SHAPES = (
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m0-5l5 5-5 5-5-5z",
    "m0-5l4.5 8.5h-9z",
    "m-3.5-3.5h7v7h-7z",
    "m0 5l4.5-8.5h-9z",
)


class _Axis:
    """Maps positive values to pixels, over whole powers of ten."""

    def __init__(self, values: Collection[float], start: float, end: float) -> None:
        self.low = math.floor(math.log10(min(values)))
        self.high = max(math.ceil(math.log10(max(values))), self.low + 1)
        self.start, self.end = start, end

    def _at(self, power: float) -> float:
        share = (power - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def __call__(self, value: float) -> float:
        return self._at(math.log10(value))

    def ticks(self) -> Iterator[tuple[float, str]]:
        for power in range(
            self.low, self.high + 1, math.ceil((self.high - self.low) / _MOST_TICKS)
        ):
            yield self._at(power), f"{10.0**power:g}" if -3 < power < 4 else f"1e{power}"

    def upright_grid(self, top: float, bottom: float) -> Iterator[Element]:
        for x, text in self.ticks():
            yield tag("path.grid", d=f"M{x} {top}V{bottom}")
            yield tag("text.middle", text, x=x, y=bottom + 14)


def _mark(series: int, x: float, y: float, hint: str) -> Element:
    shape = f"M{x} {y}{_SHAPES[series % len(_SHAPES)]}"
    return tag(f"path.mark.s{series % _COLOURS}", tag("title", hint), d=shape)


def _framed(title: str, unit: str, height: int, parts: Iterable[Element]) -> Element:
    drawing = tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {height}", role="img", aria_label=title)
    return tag("figure", tag("figcaption", tag("b", title), " ", unit), drawing)


def legend(names: Sequence[str]) -> Element:
    keys = (
        tag("li", tag("svg", _mark(series, 6, 6, name), viewBox="0 0 12 12"), name)
        for series, name in enumerate(names)
    )
    return tag("ul.legend", *keys)


def dot_plot(
    title: str, unit: str, rows: Mapping[str, Mapping[int, float]], least: float = 0
) -> Element:
    """A row for each label, with a value by series. Values below `least` are drawn there."""
    left = 16 + _LETTER * min(max(map(len, rows)), _LONGEST_LABEL)
    axis = _Axis([max(v, least) for row in rows.values() for v in row.values()], left, _WIDTH - 18)
    bottom = _ROW * len(rows) + 6
    parts = [*axis.upright_grid(0, bottom)]
    for index, (label, row) in enumerate(rows.items()):
        y = _ROW * index + 11
        short = label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
        parts.append(tag("text.end", short, tag("title", label), x=left - 10, y=y + 4))
        parts.append(tag("path.grid", d=f"M{axis.start} {y}H{axis.end}"))
        for rank, (series, value) in enumerate(row.items()):
            # Staggered, or one mark would hide another of the same value.
            level = round(y + _ROW * 0.6 * ((rank + 0.5) / len(row) - 0.5), 1)
            parts.append(_mark(series, axis(max(value, least)), level, f"{label}: {figure(value)}"))
    return _framed(title, unit, bottom + 20, parts)


def line_plot(title: str, unit: str, lines: Mapping[int, Mapping[int, float]]) -> Element:
    """For each series, a value by the number of elements."""
    across = _Axis([size for line in lines.values() for size in line], 44, _WIDTH - 18)
    up = _Axis([value for line in lines.values() for value in line.values()], 140, 10)
    parts = [*across.upright_grid(up.end, up.start)]
    for y, text in up.ticks():
        parts.append(tag("path.grid", d=f"M{across.start} {y}H{across.end}"))
        parts.append(tag("text.end", text, x=38, y=y + 4))
    for series, line in lines.items():
        points = " ".join(f"{across(size)},{up(value)}" for size, value in sorted(line.items()))
        parts.append(tag(f"polyline.s{series % _COLOURS}", points=points))
        parts += (
            _mark(series, across(size), up(value), f"{size:,} elements: {figure(value)}")
            for size, value in line.items()
        )
    return _framed(title, unit, 160, parts)
