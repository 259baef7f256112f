"""More calls that must give the same for NumPy and for us. `a(*shape)` is a seeded array."""

import numpy as np

from tests.extensions.everyday_calls import INF, NAN, stored


def into(function, shape, dtype, ns, like, *args, **keywords):
    """The `out` of a call, which must also be its result."""
    out = ns.ones_like(like, dtype, shape=shape)
    assert function(*args, out=out, **keywords) is out
    return out


def layout(x):
    return x, x.strides, x.flags.c_contiguous, x.flags.f_contiguous


def rows(ns, x):
    """A row-major copy, whatever strides the seeded array has."""
    return ns.ascontiguousarray(x)


def positions(a, *shape):
    """Indices from -4 to 3."""
    return a(*shape).real.astype("int64")


#: For every kind of dtype.
ARRANGING = {
    "order of new arrays": lambda ns, a: [
        layout(ns.zeros((2, 3), (x := a(2, 3)).dtype, "F", like=x)),
        layout(ns.ones((2, 3, 2), x.dtype, order="f", like=x)),
        layout(ns.full((2, 3), x[0], order="F")),
        layout(ns.eye(2, 3, 1, x.dtype, "F", like=x)),
        ns.empty((2, 3), x.dtype, order="F").strides,
    ],
    "order of copies": lambda ns, a: [
        layout(function(x, order=order))
        for base in [rows(ns, a(2, 3, 4))]
        for x in (base, base.T, base.transpose(1, 0, 2)[:, :, ::2])
        for order in "CFAK"
        for function in (ns.array, ns.copy, ns.zeros_like, type(x).copy)
    ],
    "order of conversions": lambda ns, a: [
        layout(ns.asfortranarray(x := rows(ns, a(2, 3)))),
        layout(ns.asarray(x.T, order="C")),
        (layout(ns.require(x, None, "FW")), ns.require(x[1:], None, ["O"]).base),
        layout(x.astype("complex64", order="F")),
        layout(ns.array(x, order="F", ndmin=3))[::2],
        layout(ns.multiply(x, x, order="F")),
        layout(ns.multiply(x.T, x.T, order="A")),
        (ns.asarray(y := x.T, order="F") is y, y.astype(y.dtype, "K", copy=False) is y),
    ],
    "order of reading": lambda ns, a: [
        (ns.ravel(x, order), x.flatten(order), x.reshape(4, -1, order=order.replace("K", "C")))
        for base in [rows(ns, a(2, 3, 4))]
        for x in (
            base.T,
            base.transpose(1, 0, 2)[::-1],
            ns.broadcast_to(base[0, :, None], (3, 2, 4)).T,
        )
        for order in "FAK"
    ],
    "out of joins": lambda ns, a: [
        into(ns.concatenate, (5,), "complex128", ns, a(), [a(2), a(3)]),
        into(ns.stack, (3, 2), (x := a(3)).dtype, ns, x, [x, x], 1),
        ns.concatenate([a(2), a(1)], dtype="bool", casting="unsafe"),
        ns.hstack([a(2), a(1)], dtype="bool", casting="unsafe"),
    ],
    "take": lambda ns, a: [
        *(ns.take(a(3, 2), positions(a, 5) * 3, 0, None, mode) for mode in ("wrap", "clip")),
        (x := a(3)).take([4, -1], mode="wrap"),
        into(ns.take, (2,), x.dtype, ns, x, x, [2, 0]),
    ],
    "copyto": lambda ns, a: [
        stored(ns.copyto, a(2, 3), a(3)),
        stored(ns.copyto, a(2, 3), a(1, 1, 3), "same_kind", a(2, 1).real > 0),
        stored(ns.copyto, a(3), 1.5, "unsafe", [True, False, True]),
    ],
    "put": lambda ns, a: [
        stored(ns.put, a(3, 3), [0, -1, 4], a(2)),
        stored(ns.put, a(2, 2), [9, -9], a(3), "clip"),
        stored(lambda x: x.put([5, -6], 1, mode="wrap"), a(4)),
        stored(lambda x: setattr(x, "flat", a(2)), a(3, 3)),
    ],
    "putmask": lambda ns, a: [
        stored(function, a(3, 4), a(3, 4).real > 0, values)
        for function in (ns.putmask, ns.place)
        for values in (1, a(5))
    ],
    "put_along_axis": lambda ns, a: [
        stored(ns.put_along_axis, a(3, 4), ns.argsort(a(3, 4).real, 1, "stable")[:, :2], a(2), 1),
        stored(ns.put_along_axis, a(2, 3), np.array([5, 0]), a(2), None),
    ],
    "select": lambda ns, a: [
        ns.select([a(2, 3).real > 1, a(3).real > -1], [a(3), a(2, 1)]),
        ns.select([a(3).real > 0], [2], default=a()),
        ns.select([a(3).real > 0], [2], 0.5),
    ],
    "choose": lambda ns, a: [
        ns.choose(positions(a, 2, 3) % 3, [a(3), a(2, 1), a()]),
        ns.choose(positions(a, 4), a(2, 4), None, "wrap"),
        positions(a, 4).choose([1, a(4)], mode="clip"),
        positions(a, 4).choose(a(4), a(4), mode="wrap"),
    ],
    "compress": lambda ns, a: [
        ns.compress([0, 1, 1], a(2, 4), 1),
        a(2, 2).compress(a(3).real > 0),
        ns.extract(a(2, 3).real > 0, a(3, 2)),
    ],
    "resize": lambda ns, a: [
        ns.resize(a(*old), new) for old in [(2, 3), (0,)] for new in (4, (3, 5))
    ],
    "block": lambda ns, a: [
        ns.block([[a(2, 2), a(2, 1)], [a(3)]]),
        ns.block([a(), a(2), True]),
        ns.block([[[a(2)]], [[a(1, 2)]]]),
    ],
    "views and flags": lambda ns, a: [
        ns.rollaxis(a(2, 3, 4), 2, 1),
        ns.diagflat(a(2, 1), -1),
        (ns.iscomplex(a(3)), ns.isreal(a(3)), ns.isfortran(rows(ns, a(2, 3)).T)),
        (bool(ns.array_equiv(x := a(3), ns.stack([x, x]))), bool(ns.array_equiv(x, a(2)))),
        (x.byteswap().tobytes(), rows(ns, a(2, 3)).T.tobytes("A")),
    ],
    "all and any": lambda ns, a: [
        ns.all(a.few(3, 4), 1, None, True, where=a(4).real > 0),
        a.few(3, 4).any(0, where=a(3, 1).real > 0),
        into(ns.any, (3,), "int8", ns, a(), a.few(3, 2), 1),
    ],
}

#: For numbers.
ARITHMETIC = {
    "sum with keywords": lambda ns, a: [
        function(a(3, 4), 1, None, None, True, 2, a(4).real > 0)
        for function in (ns.sum, ns.prod, ns.nansum, ns.nanprod, type(a()).sum)
    ],
    "out of reductions": lambda ns, a: [
        into(function, shape, ns.result_type(x, "float32"), ns, x, x, 1)
        for x in [a(2, 3)]
        for function, shape in [
            *((f, (2,)) for f in (ns.sum, ns.mean, ns.std, ns.nanvar, ns.nanmean)),
            *((f, (2, 3)) for f in (ns.cumsum, ns.nancumprod, type(x).cumprod)),
        ]
    ],
    "moments with keywords": lambda ns, a: [
        ns.mean(x := a(3, 5), 1, where=(mask := np.arange(5) != 2)),
        x.std(1, None, None, 1, True, where=mask),
        ns.var(x, 0, mean=ns.mean(x, 0, keepdims=True)),
        ns.nanvar(a.gaps(4, 5)[1], ddof=1, where=mask),
    ],
    "out of products": lambda ns, a: [
        into(ns.dot, (2,), (x := a(2, 2)).dtype, ns, x, x, a(2)),
        into(ns.outer, (4, 2), x.dtype, ns, x, x, a(2)),
        into(ns.einsum, (2,), x.dtype, ns, x, "ij->j", x),
        into(ns.trace, (), x.dtype, ns, x, x),
        into(ns.matmul, (2, 2), "bool", ns, x, x, x, casting="unsafe"),
        ns.matmul(x, x, dtype=x.dtype, casting="no"),
        ns.cross(a(3, 2), a(2, 3), 0, 1, 0),
    ],
    "reduce": lambda ns, a: [
        ns.add.reduce(a(3, 4), (0, 1), None, None, True, 1, a(4).real > 0),
        ns.subtract.reduce(a(3, 4), 1, initial=2),
        ns.multiply.accumulate(a(2, 3), 1, (x := a(3)).dtype),
        ns.add.outer(x, a(2), where=True),
    ],
    "reduceat": lambda ns, a: [
        ns.add.reduceat(a(20), [0, 7, 7, 19, 2, 3]),
        ns.multiply.reduceat(a(2, 6), ns.argsort(a(6).real, kind="stable"), 1),
        ns.add.reduceat(a(3), []),
    ],
    "patterns": lambda ns, a: [
        ns.vander(x := a(3)),
        ns.vander(x, 4, True),
        ns.vander(x, 0),
        (ns.can_cast(x, "float32", "same_kind"), bool(ns.array_equal(x, x, True))),
        ns.fromfunction(lambda i, j, x: i * x + j, (2, 3), dtype=x.dtype, x=x),
        ns.ediff1d(a(2, 2), x[:1], x),
    ],
    "polynomial arithmetic": lambda ns, a: [
        ns.polyadd(a(2), a(4)),
        ns.polysub(a(3), a()),
        ns.polymul(ns.append(a(1) * 0, a.positive(3)), a.positive(2)),
        ns.polydiv(a.positive(5), a.positive(3)),
        ns.polydiv(a.positive(2), a.positive(3)),
    ],
    "polynomial calculus": lambda ns, a: [
        ns.polyder(a(5), 2),
        ns.polyint(a(3)),
        ns.polyint(a(2), 2, a(2)),
        ns.poly(a(3)),
    ],
    "vectorize": lambda ns, a: [
        ns.vectorize(lambda x, y: x * y + 1)(a(2, 3), a(3)),
        ns.vectorize(lambda x, n: (x * n, abs(x) > 1), excluded=["n"])(a(4), n=3),
        ns.vectorize(lambda x: ns.where(x == 0, 1, x), [a().dtype])(a(4)),
    ],
}

#: For real numbers.
ORDERED = {
    "extremes with keywords": lambda ns, a: [
        *(f(a(3, 4), 1, None, True, 1, a(4) > 0) for f in (ns.max, ns.amin, type(a()).max)),
        *(f(a.gaps(3, 4), 1, initial=0, where=a(4) > 0) for f in (ns.nanmax, ns.nanmin)),
        ns.nanmax(a(0, 2), 0, initial=3),
        into(ns.argmax, (3,), "int64", ns, a(), a(3, 4), 1),
        into(ns.ptp, (3,), "float64", ns, a(), a(3, 4), 1),
        ns.median(a(3, 4), 0, None, False, True),
        ns.quantile(a(3, 4), 0.5, 0, None, False, "lower"),
    ],
    "casting of ufuncs": lambda ns, a: [
        into(ns.add, (3,), "int8", ns, a(), a(3), 1.5, casting="unsafe"),
        into(ns.multiply, (2, 3), "int8", ns, a(), a(3), 2, casting="unsafe", where=a(2, 1) > 0),
        ns.add(a(3), 1.5, dtype="int32", casting="unsafe"),
        into(ns.clip, (3,), "int8", ns, a(), a(3), -1, 2, casting="unsafe", where=a(3) > 0),
        ns.negative(a(3), casting="no", subok=False),
        into(ns.deg2rad, (3,), "float64", ns, a(), a(3).astype("float64"), where=a(3) > 0),
    ],
    "fmod": lambda ns, a: [
        ns.fmod(a(9) * 3, a.positive(9) * a.few(9).clip(-1, 1).round()),
        ns.fix(a(4)),
    ],
    "parts of floats": lambda ns, a: [
        ns.modf(a.few(9) * a(9)),
        ns.frexp(a.few(9) * a(9)),
        ns.ldexp(a(2, 3), positions(a, 3)),
        ns.ldexp(a(3), 2),
        ns.divmod(x := a(3), 2, x * 0, x * 0),
    ],
    "heaviside": lambda ns, a: [ns.heaviside(a.few(9), a(2, 1)), ns.heaviside(a.few(9), 0.5)],
    "powers": lambda ns, a: [
        ns.float_power(a.positive(4), a(4)),
        ns.logaddexp2(a.positive(2, 1), ns.append(a.positive(2), [INF, -INF, NAN])),
    ],
    "gcd": lambda ns, a: [
        function(positions(a, 9) * 12, positions(a, 2, 1) * 10) for function in (ns.gcd, ns.lcm)
    ],
    "piecewise": lambda ns, a: [
        ns.piecewise(x := a(9), [x < -1, x > 1], [lambda v: v * 2, 7]),
        ns.piecewise(x, x > 0, [lambda v, k: v * k, lambda v, k: -v], 3),
    ],
    "lexsort": lambda ns, a: [ns.lexsort([a(20), a.few(20)]), ns.lexsort(a.few(3, 5, 2), 0)],
    "partition": lambda ns, a: [
        stored(lambda x: x.partition([0, 1, 2], kind="introselect"), a(2, 4)),
        (x := a(5))[x.argpartition(2)[2]],
    ],
    "sets": lambda ns, a: [
        ns.setxor1d(positions(a, 5), positions(a, 2, 2)),
        ns.intersect1d(positions(a, 3, 3), positions(a, 6), return_indices=True),
        ns.isin(a.few(5), a.few(2), False, True, kind="sort"),
    ],
    "flat indices": lambda ns, a: [
        ns.ravel_multi_index([positions(a, 4) % 3, positions(a, 2, 1) % 2], (3, 2)),
        ns.ravel_multi_index(positions(a, 2, 5), (2, 3), ("wrap", "clip"), "F"),
        ns.unravel_index(positions(a, 5) + 4, (2, 4), "F"),
        stored(ns.fill_diagonal, a(8, 2), a(3), True),
    ],
    "bits": lambda ns, a: [
        ns.packbits(a(3, 5) > 0),
        packed := ns.packbits(positions(a, 11, 2), 0, "little"),
        ns.unpackbits(packed),
        *(ns.unpackbits(packed, 0, count, "little") for count in (-5, 20)),
    ],
    "histogramdd": lambda ns, a: [
        ns.histogram2d(a(30), a(30), (3, 2)),
        ns.histogram2d(a(30), a(30), [-3, 0, 1, 3], weights=a.positive(30)),
        ns.histogramdd(a(30, 3), 2, [(-2, 2), None, (0, 4)], True),
        ns.histogramdd(a(9)),
    ],
}
