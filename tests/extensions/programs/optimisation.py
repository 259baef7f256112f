"""Rosenbrock's function: a grid search, a simplex ranking, then BFGS."""

import numpy as np


def cost(v):
    return np.sum(100.0 * (v[1:] - v[:-1] ** 2.0) ** 2.0 + (1 - v[:-1]) ** 2.0, axis=0)


def gradient(v):
    return np.array([-400 * v[0] * (v[1] - v[0] ** 2) - 2 * (1 - v[0]), 200 * (v[1] - v[0] ** 2)])


gx, gy = np.meshgrid(np.linspace(-2, 2, 8), np.linspace(-1, 3, 8))
grid = np.c_[gx.ravel(), gy.flatten()]
best = np.argpartition(cost(grid.T), 3)[:3]
simplex = sorted(grid[best], key=cost)
values = np.apply_along_axis(cost, 1, np.asarray(simplex))

x = np.mean(simplex, axis=0)
inverse = np.eye(x.size)
path = np.empty((0, 2))
for _ in range(3):
    g = gradient(x)
    direction, step = -inverse @ g, 1.0
    while cost(x + step * direction) > cost(x) + 1e-4 * step * np.inner(g, direction):
        step *= 0.1
    s = step * direction
    y = gradient(x + s) - g
    if s @ y > np.finfo(float).eps:
        left = np.eye(2) - np.outer(s, y) / (y @ s)
        inverse = np.linalg.multi_dot([left, inverse, left.T]) + np.outer(s, s) / (y @ s)
    x = x + s
    path = np.append(path, [x], axis=0)
np.set_printoptions(precision=4, suppress=True)
print("minimum near", x, f"cost {cost(x):.4g}")
