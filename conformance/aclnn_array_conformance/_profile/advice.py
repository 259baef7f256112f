"""What to change, for each kind of cost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from aclnn_array_conformance._profile.counting import Activity, Counts
from aclnn_array_conformance._profile.slow_units import advice_on_slow_units
from aclnn_array_conformance._scripts.sites import Site

_MANY_LAUNCHES, _MANY_UPLOADS = 100, 10
# Python scalars go up as 0-d arrays, once for each value.
_SCALAR_BYTES = 16

_WAITS = (
    (
        {"float", "int", "bool", "complex", "index", "item", "contains", "format", "str", "repr"},
        "Python needs a value, so the host waits. Keep it as a 0-d array, choose with xp.where, or "
        "test and print only every so many steps.",
    ),
    (
        {"asnumpy", "get", "tolist", "tobytes", "asarray", "to_device", "save", "savez"},
        "Each download is a wait. Reduce or stack on the device, and download once.",
    ),
    (
        {"inv", "solve", "cholesky", "matrix_power", "take", "take_along_axis", "pow"},
        "The host waits to check for an error. xp.options(checks='deferred') puts that off.",
    ),
    (
        {"sin", "cos", "tan"},
        "The host waits to learn whether any angle is huge. xp.options(checks='deferred') avoids "
        "that, for more launches.",
    ),
    (
        {"getitem", "setitem"},
        "A mask waits for its count: use xp.where. Indices on the device wait for a range check: "
        "xp.options(checks='deferred') puts that off.",
    ),
    (
        {"nonzero", "argwhere", "flatnonzero", "repeat", "unique"}
        | {"unique_all", "unique_counts", "unique_inverse", "unique_values"},
        "The result's size depends on the data. Keep a fixed shape, with a mask and xp.where.",
    ),
    ({"synchronize"}, "Only timing needs this wait. Remove it otherwise."),
)
_HIDDEN_COPY = (
    "{} copies the array to the host. Use the xp function, or switch on the library's Array API "
    "support; options(implicit_transfer='error') refuses such copies."
)
_OTHER_WAIT = "The host needs data from the device. Move the call out of loops, or batch it."


def _for_wait(activity: Activity) -> str:
    return next((text for names, text in _WAITS if activity.function in names), _OTHER_WAIT)


def _for_fallback(activity: Activity, reason: str) -> str:
    what = f"{activity.name} of {activity.dtype}" if activity.dtype else activity.name
    return (
        f"{what} runs on the host, with a copy each way{reason and f': {reason}'}. Try another "
        "dtype or size (xp.route shows which stay on the device), or move it out of loops."
    )


def _for_upload(events: int, nbytes: int) -> str | None:
    if events >= _MANY_UPLOADS:
        return (
            "Many uploads, of host data or of Python numbers that keep changing. Upload once "
            "before the loop, or make the data on the device."
        )
    if nbytes > events * _SCALAR_BYTES:
        return "Host data or a table of constants is uploaded. That is fine once, outside loops."
    return None


def advice(counts: Counts) -> Iterator[tuple[str, list[Site]]]:
    """Each piece of advice with the calls that it is for, the gravest first."""
    on_host = {(a.site, a.function) for a in counts.events if a.kind == "host fallbacks"}
    hidden = {(a.site, a.function) for a in counts.events if a.kind == "hidden copies"}
    launches: defaultdict[Site, int] = defaultdict(int)
    found: defaultdict[tuple[int, str], dict[Site, None]] = defaultdict(dict)
    for activity, events in counts.events.most_common():
        site, kind = activity.site, activity.kind
        if kind == "host fallbacks":
            found[0, _for_fallback(activity, counts.reasons.get(activity, ""))][site] = None
        elif (site, activity.function) in on_host:
            continue  # The fallback accounts for its own launches, waits and copies.
        elif kind == "launches":
            launches[site] += events
        elif kind == "hidden copies":
            found[4, _HIDDEN_COPY.format(activity.name)][site] = None
        elif kind != "bytes to device":
            if (site, activity.function) not in hidden:
                found[4, _for_wait(activity)][site] = None
        elif text := _for_upload(events, counts.amounts[activity]):
            found[6, text][site] = None
    for origin, kernels in counts.kernels.items():
        if (origin.site, origin.function) not in on_host:
            for rank, text in advice_on_slow_units(origin, [*kernels]):
                found[1 + rank, text][origin.site] = None
    batch = (
        "Many launches. If the arrays are small, work on whole batches instead of looping, or put "
        "several steps of the loop in a function under xp.compile."
    )
    for site, count in launches.items():
        if count >= _MANY_LAUNCHES:
            found[5, batch][site] = None
    return ((text, list(sites)) for (_, text), sites in sorted(found.items()))
