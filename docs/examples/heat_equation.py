"""Heat spreading from a hot spot in a square plate whose edges are held at zero.

Explicit finite differences, with the time step compiled. The loop only queues work: nothing waits
for the device until the end.

    ACLNN_ARRAY_DEVICE=sim:a2 python heat_equation.py
"""

import aclnn_array as xp

# Diffusivity * time step / grid spacing**2. Above 0.25 the scheme is unstable.
FOURIER_NUMBER = 0.2


def hot_spot(points, width=0.05):
    """A Gaussian of height 1 on a grid over the unit square."""
    axis = xp.linspace(0, 1, points, dtype=xp.float32)
    plate = xp.zeros((points, points), dtype=xp.float32)
    x, y = axis[1:-1, None], axis[None, 1:-1]
    plate[1:-1, 1:-1] = xp.exp(-((x - 0.5) ** 2 + (y - 0.5) ** 2) / (2 * width**2))
    return plate


@xp.compile
def advance(u):
    """One time step, in place."""
    inside = u[1:-1, 1:-1]
    neighbours = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    inside += FOURIER_NUMBER * (neighbours - 4 * inside)


def diffuse(plate, steps):
    """The temperatures after `steps` time steps. The edges keep theirs."""
    u = plate.copy()
    for _ in range(steps):
        advance(u)
    return u


def main(points=257, steps=500, width=0.05):
    plate = diffuse(hot_spot(points, width), steps)
    elapsed = steps * FOURIER_NUMBER / (points - 1) ** 2
    endless = width**2 / (width**2 + 2 * elapsed)
    print(f"peak on {plate.device}: {plate.max():.4f}; in an endless plate: {endless:.4f}")
    return plate


if __name__ == "__main__":
    main()
