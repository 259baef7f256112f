"""Thousands of Kalman filters at once, each tracking a target with a sensor of its own quality.

A state is (x, y, vx, vy), and only positions are measured. Every matrix operation is batched over
the targets, so the number of launches does not depend on how many there are. The update is
compiled, since it is many small operations.

    ACLNN_ARRAY_DEVICE=sim:a2 python kalman_filters.py
"""

import aclnn_array as xp

# The standard deviation of the random acceleration in one time step.
ACCELERATION = 0.1


def motion_model():
    """The transition matrix, and how an acceleration enters the state."""
    transition = xp.eye(4, dtype=xp.float32) + xp.eye(4, k=2, dtype=xp.float32)
    push = xp.asarray([[0.5, 0], [0, 0.5], [1, 0], [0, 1]], dtype=xp.float32) * ACCELERATION
    return transition, push


def simulate(noise, steps, rng):
    """True and measured positions, of shape (steps, targets, 2)."""
    transition, push = motion_model()
    state = rng.standard_normal((len(noise), 4), dtype=xp.float32)
    positions = []
    for kick in rng.standard_normal((steps, len(noise), 2), dtype=xp.float32):
        state = state @ transition.T + kick @ push.T
        positions.append(state[:, :2])
    truth = xp.stack(positions)
    return truth, truth + noise[:, None] * rng.standard_normal(truth.shape, dtype=xp.float32)


def track(measurements, noise):
    """Filtered positions. `noise` is the standard deviation of each target's sensor."""
    transition, push = motion_model()
    identity, observe = xp.eye(4, dtype=xp.float32), xp.eye(2, 4, dtype=xp.float32)
    process = push @ push.T
    sensor = noise[:, None, None] ** 2 * identity[:2, :2]
    state = xp.zeros((len(noise), 4, 1), dtype=xp.float32)
    covariance = xp.tile(identity, (len(noise), 1, 1))

    @xp.compile
    def update(state, covariance, measured):
        state = transition @ state
        covariance = transition @ covariance @ transition.T + process
        # The matrix is positive definite, so the check for singular ones is left out.
        weight = xp.linalg.inv(observe @ covariance @ observe.T + sensor, check=False)
        gain = covariance @ observe.T @ weight
        state = state + gain @ (measured[..., None] - observe @ state)
        # Joseph's form keeps the covariance positive definite in single precision.
        kept = identity - gain @ observe
        return state, kept @ covariance @ kept.mT + gain @ sensor @ gain.mT

    estimates = []
    for measured in measurements:
        state, covariance = update(state, covariance, measured)
        estimates.append(state[:, :2, 0])
    return xp.stack(estimates)


def main(targets=2000, steps=50):
    rng = xp.random.default_rng(0)
    noise = rng.uniform(0.5, 3, targets).astype(xp.float32)
    truth, measurements = simulate(noise, steps, rng)
    raw, filtered = (
        xp.sqrt(xp.mean((guess - truth) ** 2))
        for guess in (measurements, track(measurements, noise))
    )
    print(f"RMS error on {truth.device}: measured {raw:.3f}, filtered {filtered:.3f}")
    return raw, filtered


if __name__ == "__main__":
    main()
