"""Calls that must give the same for NumPy and for us. `a(*shape)` is a seeded array."""

import numpy as np

NAN, INF = np.nan, np.inf


def windows(ns, *args):
    return ns.lib.stride_tricks.sliding_window_view(*args)


def stored(function, x, *args):
    function(x, *args)
    return x


#: For every kind of dtype.
ARRANGING = {
    "ravel": lambda ns, a: [ns.ravel(a(2, 3)), ns.ravel(a(2, 3, 2), "F"), ns.ravel(a())],
    "atleast": lambda ns, a: [
        getattr(ns, f"atleast_{n}d")(a(), a(2), a(2, 3), a(1, 2, 1, 2)) for n in (1, 2, 3)
    ],
    "hstack": lambda ns, a: [ns.hstack([a(), a(3), [1]]), ns.hstack((a(2, 1), a(2, 0), a(2, 3)))],
    "vstack": lambda ns, a: [ns.vstack([a(3), a(2, 3)]), ns.vstack(a(2, 2), dtype=complex)],
    "dstack": lambda ns, a: [ns.dstack([a(3), a(3)]), ns.column_stack([a(3), a(3, 2)])],
    "append": lambda ns, a: [ns.append(a(2, 2), 1), ns.append(a(2, 2), a(1, 2), axis=0)],
    "split": lambda ns, a: [ns.split(a(2, 6), 3, -1), ns.split(a(6), [2, -1, 9])],
    "array_split": lambda ns, a: [ns.array_split(a(7), 3), ns.array_split(a(2), 3)],
    "hsplit": lambda ns, a: [f(a(2, 2, 4), 2) for f in (ns.hsplit, ns.vsplit, ns.dsplit)],
    "flips": lambda ns, a: [ns.fliplr(a(2, 3)), ns.flipud(a(2, 3))],
    "diag": lambda ns, a: [ns.diag(a(*s), k) for s in [(3,), (3, 4), (0,)] for k in (-1, 5)],
    "diagonal": lambda ns, a: [ns.diagonal(a(3, 2, 4), 1, 2, 0), ns.diagonal(a(3, 3))],
    "fill_diagonal": lambda ns, a: [
        stored(ns.fill_diagonal, a(4, 3), a(2)),
        stored(ns.fill_diagonal, a(2, 2, 2), 1),
    ],
    "windows": lambda ns, a: [
        windows(ns, a(4, 5), (2, 3)),
        windows(ns, a(2, 6), (2, 3), (-1, 1)),
        ns.sum(windows(ns, a(7), 3), axis=-1),
        windows(ns, a(3), 0),
    ],
    "pad constant": lambda ns, a: [
        ns.pad(a(2, 3), 1),
        ns.pad(a(2, 0), ((1, 0), (2, 1)), constant_values=((1, 0), (0, 1))),
        ns.pad(a(3), (0, 2), constant_values=a()),
        ns.pad(a(), 1),
    ],
    "pad copies": lambda ns, a: [
        ns.pad(a(*shape), width, mode)
        for mode in ("edge", "wrap", "reflect", "symmetric")
        for shape, width in [((3, 1), (2, 1)), ((3,), (8, 11))]
    ],
    "unique": lambda ns, a: [
        ns.unique(a.few(3, 4)),
        ns.unique(a.few(12), return_counts=True),
        ns.unique(a.few(3, 4), True, True, True),
        ns.unique(a.few(9), True, equal_nan=False)[0].shape,
        ns.unique(a(0), True, True, True),
        ns.unique(a(), return_inverse=True),
    ],
    "argwhere": lambda ns, a: [
        f(x) for f in (ns.argwhere, ns.flatnonzero) for x in (a.few(3, 4), a())
    ],
    "dot": lambda ns, a: [
        ns.dot(a(*p), a(*q))
        for p, q in [((3,), (3,)), ((2, 2, 3), (3,)), ((2, 3), (2, 3, 2)), ((), (2,))]
    ],
    "inner": lambda ns, a: [ns.inner(a(2, 3), a(4, 3)), ns.inner(a(2), a())],
    "vdot": lambda ns, a: [ns.vdot(a(2, 3), a(3, 2)), ns.outer(a(2, 2), a(3))],
    "kron": lambda ns, a: [ns.kron(a(2, 3), a(2, 1, 2)), ns.kron(a(2), a()), ns.kron(a(0), a(2))],
    "convolve": lambda ns, a: [
        f(a(n), a(m), mode)
        for f in (ns.convolve, ns.correlate)
        for n, m, mode in [(7, 3, "full"), (4, 7, "same"), (4, 4, "same"), (2, 6, "valid")]
    ],
    "isclose": lambda ns, a: [
        ns.isclose(a.few(4, 1), a.few(5), equal_nan=True),
        ns.isclose(a(6), a(6), 0.5, 0.25),
        ns.isclose(a.few(6), 1),
        ns.isclose(1, a.few(6)),
        bool(ns.allclose(a.few(2), a.few(2))),
    ],
    "nan_to_num": lambda ns, a: ns.nan_to_num(a.few(9), nan=7),
    "nansum": lambda ns, a: [
        ns.nansum(a.gaps(3, 4), 0),
        ns.nanprod(a.gaps(3, 4), -1, keepdims=True),
        ns.nancumsum(a.gaps(3, 4)),
        ns.nancumprod(a.gaps(3, 4), 1),
        ns.nansum(a(0)),
    ],
    "nanmax": lambda ns, a: [
        ns.nanmax(a.gaps(3, 4), 1),
        ns.nanmin(a.gaps(2, 3, 4), (0, 2), keepdims=True),
        ns.nanargmax(a.gaps(5, 4), 0),
        ns.nanargmin(a.gaps(3, 4), keepdims=True),
    ],
    "nanmean": lambda ns, a: [
        ns.nanmean(a.gaps(3, 4), 1),
        ns.nanmean(a(0, 2), 0),
        ns.nanvar(a.gaps(3, 4), 1, keepdims=True),
        ns.nanstd(a.gaps(5, 4), 0, ddof=1),
    ],
    "average": lambda ns, a: [
        ns.average(a(2, 3), 1, returned=True),
        ns.average(a(2, 3, 4), (2, 0), a.positive(4, 2), True, keepdims=True),
        ns.average(a(2), weights=[1, 3]),
    ],
    "cov": lambda ns, a: [
        ns.cov(a(2, 5)),
        ns.cov(a(5), a(5), bias=True),
        ns.cov(a(5)),
        ns.cov(a(4, 2), a(4), False, ddof=2, fweights=[1, 2, 0, 3], aweights=[1, 0.5, 2, 1]),
    ],
}

#: For integers, floats and complex numbers.
ARITHMETIC = {
    "cross": lambda ns, a: [ns.cross(a(2, 3), a(3)), ns.cross(a(3, 2), a(3, 2), axis=0)],
    "corrcoef": lambda ns, a: [ns.corrcoef(a(9, 3), rowvar=False), ns.corrcoef(a(9), a(9))],
    "median": lambda ns, a: [ns.median(a(3, 4), 0), ns.median(a(3, 2, 4), (2, 0), keepdims=True)],
    "angle": lambda ns, a: [
        ns.angle(a(5)),
        ns.angle(a(5), deg=True),
        ns.sinc(a(5) * [0, 1, 1, 1, 0]),
    ],
    "polyval": lambda ns, a: [
        ns.polyval(a(4), a(2, 3)),
        ns.polyval([1, 2], a(3)),
        ns.polyval(a(3), 2),
    ],
    "gradient": lambda ns, a: [
        ns.gradient(a(2, 4)),
        ns.gradient(a(3, 4), 0.5, [0, 1, 3, 3.5], edge_order=2),
        ns.gradient(a(4, 2), np.array([0, 1, 3, 7]), axis=0),
    ],
    "trapezoid": lambda ns, a: [
        ns.trapezoid(a(2, 4), dx=0.5),
        ns.trapezoid(a(4, 2), a(4), axis=0),
        ns.trapezoid(a(2, 4), a(2, 4)),
    ],
    "interp": lambda ns, a: [
        ns.interp([[-9, 0], [0.3, 9]], [-1, 0, 2], a(3), left=5),
        ns.interp(2.5, [1], a(1), right=-1),
        ns.interp([-7, 0.2, 11], [3, -1.5, 1], a(3), period=4),
    ],
    "norm": lambda ns, a: [
        ns.linalg.norm(a(2, 3, 2), keepdims=True),
        ns.linalg.norm(a(4), 3),
        ns.linalg.norm(a(2, 3), axis=0),
        *(ns.linalg.norm(a(2, 3, 4), order, (2, 0), True) for order in (1, -INF, "fro", 2)),
    ],
    "lstsq": lambda ns, a: [
        ns.linalg.lstsq(a(6, 2), a(6)),
        ns.linalg.lstsq(a(2, 4), a(2, 3)),
        ns.linalg.lstsq(a.positive(4, 1) * ns.ones_like(a(2)), a.positive(4)),
        ns.linalg.lstsq(a(0, 2), a(0)),
    ],
}

#: For integers and floats.
ORDERED = {
    "ptp": lambda ns, a: [ns.ptp(a(3, 4), 1), ns.deg2rad(a(3)), ns.rad2deg(a(3))],
    "pad statistics": lambda ns, a: [
        *(ns.pad(a(4, 3), (1, 2), mode) for mode in ("maximum", "mean", "median")),
        ns.pad(a(5), 2, "minimum", stat_length=(2, 9)),
        ns.pad(a(2, 3), (4, 2), "linear_ramp", end_values=(5, -1)),
    ],
    "nanmedian": lambda ns, a: [
        *(f(a.gaps(4, 5), axis) for f in (ns.median, ns.nanmedian) for axis in (0, 1)),
        ns.median(a(2, 0), 1),
    ],
    "quantile": lambda ns, a: [
        ns.quantile(a(7), 0.3),
        ns.quantile(a(7), 1),
        ns.quantile(a.gaps(3, 4), [[0, 0.4], [0.9, 1]], 1, keepdims=True),
        ns.percentile(a(2, 3, 4), [5, 50], (0, 2)),
        # NumPy takes the dtype from the first row, and has another one if that is all NaN.
        ns.nanquantile(a.gaps(4, 5)[::-1], [0.1, 0.75], 1),
        ns.nanpercentile(a.gaps(4, 5), 40),
    ],
    "unique rows": lambda ns, a: [
        ns.unique(a.few(12, 3), True, True, True, axis=0),
        ns.unique(a.few(1, 9, 2), axis=1),
    ],
    "histogram": lambda ns, a: [
        ns.histogram(a(5, 8)),
        ns.histogram(a.few(30), 4, (-1, 1), density=True),
        ns.histogram(a(20), [-3, 0, 0, 2], weights=a(20)),
        ns.histogram(a(20), ns.sort(a(4))),
        ns.histogram(a(0), 2),
    ],
    "digitize": lambda ns, a: [
        ns.digitize(a.few(2, 5), bins, right)
        for bins in ([-1, 0, 0, 1], [1, 0.5, -1])
        for right in (False, True)
    ],
    "bincount": lambda ns, a: [
        ns.bincount(ns.astype(abs(a(20)), int)),
        ns.bincount(ns.astype(abs(a(9)), int)[::-1], ns.astype(a(9), float)[::-1]),
        ns.bincount([3, 0, 3, 1], a(4), minlength=6),
        ns.bincount(ns.astype(a(0), int), minlength=2),
    ],
}

SUBSCRIPTS = {
    "ij,jk": [(2, 3), (3, 4)],
    "ba": [(2, 3)],
    "ii": [(3, 3)],
    "iji->ij": [(3, 2, 3)],
    "i,j->ji": [(2,), (3,)],
    "bij, bjk -> kbi": [(2, 3, 4), (1, 4, 2)],
    "...ij,...j": [(2, 1, 3, 4), (5, 4)],
    "i...i,...->...": [(2, 3, 2), (3,)],
    "ij,ij->i": [(3, 4), (3, 4)],
    "ij,j->i": [(3, 1), (4,)],
    "ij,jk->ik": [(2, 0), (0, 3)],
    "aB,,c->": [(2, 3), (), (2,)],
    "ia,ja,ka,ijk->a": [(2, 3), (3, 3), (2, 3), (2, 3, 2)],
}
ARRANGING["einsum"] = lambda ns, a: [
    *(ns.einsum(text, *(a(*shape) for shape in shapes)) for text, shapes in SUBSCRIPTS.items()),
    # NumPy 2.3 forgets the dtype when it optimises.
    ns.einsum(a(2, 3), [0, 27], a(4, 3), [..., 27], [..., 0], dtype=complex, optimize=ns is not np),
]
