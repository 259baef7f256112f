"""Levels of a harmonic well, a wave packet in it, and the entropy of a Bell pair."""

import numpy as np

n = 32
x = np.linspace(-6, 6, n, endpoint=False)
dx = x[1] - x[0]
potential = 0.5 * x**2
laplacian = (np.diag(np.ones(n - 1), 1) + np.diag(np.ones(n - 1), -1) - 2 * np.identity(n)) / dx**2
levels, states = np.linalg.eigh(-0.5 * laplacian + np.diag(potential))

psi = np.exp(-((x - 1) ** 2) / 2 + 0.5j * x).astype(complex)
psi /= np.sqrt(np.trapezoid(np.abs(psi) ** 2, x))
k = 2 * np.pi * np.fft.fftfreq(n, d=dx)
centre = np.empty(4)
for step in range(4):
    psi *= np.exp(-0.1j * potential)
    psi = np.fft.ifft(np.exp(-0.05j * k**2) * np.fft.fft(psi))
    centre[step] = np.vdot(psi, x * psi).real * dx
weights = abs(states.conj().T @ psi) ** 2
phase = np.unwrap(np.angle(psi[12:24]))

bell = (np.kron([1, 0], [1, 0]) + np.kron([0, 1], [0, 1])) / np.sqrt(2)
rho = np.outer(bell, bell.conj()).reshape(2, 2, 2, 2)
spectrum = np.linalg.eigvalsh(np.trace(rho, axis1=1, axis2=3))
entropy = -sum(p * np.log2(p) for p in spectrum if p > 1e-12)
np.testing.assert_allclose(entropy, 1)
print("levels", ", ".join(f"{e:.3f}" for e in levels[:3]), f"entropy {entropy:.2f}")
