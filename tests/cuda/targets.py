"""The programs for which `compile` has speed targets, over any namespace."""

import numpy as np


def haversine(xp, a, b, c, d):
    chord = xp.sin((c - a) / 2) ** 2 + xp.cos(a) * xp.cos(c) * xp.sin((d - b) / 2) ** 2
    return 2 * 6371.0 * xp.asin(xp.sqrt(chord))


def heat_step(xp, u):
    around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
    return u[1:-1, 1:-1] + 0.1 * (around - 4 * u[1:-1, 1:-1])


def n_body(xp, p):
    d = p[:, None] - p[None]
    return xp.sum(d * (xp.sum(d * d, axis=-1) + 0.01)[..., None] ** -1.5, axis=1)


def covariance_update(xp, p, r):
    return p - p @ xp.linalg.inv(p + r) @ p


def covariances(x):
    return x @ x.mT + np.eye(4, dtype=x.dtype)


PROGRAMS = {f.__name__: f for f in (haversine, heat_step, n_body, covariance_update)}
