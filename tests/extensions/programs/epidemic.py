"""An SIR model with three age groups, by Runge-Kutta."""

import numpy as np

contacts = np.array([[9, 3, 1], [3, 6, 2], [1, 2, 3]], dtype=float)
people = np.array([2e4, 5e4, 1.5e4])
beta, gamma = 0.06, 1 / 5
r0 = max(np.linalg.eigvals(beta / gamma * contacts).real)


def rates(y):
    s, i, _ = y
    new = beta * s * contacts.dot(i / people)
    return np.array([-new, new - gamma * i, gamma * i])


days, h = np.linspace(0, 36, 10, retstep=True)
y = np.zeros((len(days), 3, 3))
y[0, 0], y[0, 1] = people - 10, [10, 10, 10]
for n in range(len(days) - 1):
    k1 = rates(y[n])
    k2 = rates(y[n] + h / 2 * k1)
    y[n + 1] = y[n] + h * k2
infected = y[:, 1].sum(axis=1)
assert np.allclose(y.sum(axis=(1, 2)), people.sum())
first = np.where(infected > 1000)[0][0]
incidence = np.r_[0, -np.diff(y[:, 0].sum(1))]
table = np.column_stack([days, infected, incidence])
print(f"R0 {r0:.2f}, peak on day {days[np.argmax(infected)]:g}, 1000 cases by step {first}")
print("attack rate", np.round(y[-1, 2] / people, 2))
