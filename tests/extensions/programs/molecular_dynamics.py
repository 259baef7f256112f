"""Lennard-Jones atoms in a periodic box, by velocity Verlet."""

import numpy as np

np.random.seed(1)
box, dt = 3.6, 0.004
pos = np.mgrid[0:3, 0:3, 0:3].reshape(3, -1).T.astype(float) * 1.2
vel = np.random.randn(*pos.shape) * 0.5
vel -= vel.mean(axis=0)


def forces(pos):
    d = pos[:, np.newaxis, :] - pos[np.newaxis, :, :]
    d -= box * np.rint(d / box)
    r2 = (d**2).sum(-1)
    np.fill_diagonal(r2, np.inf)
    inv6 = r2**-3
    f = np.einsum("ij,ijk->ik", 24 * (2 * inv6**2 - inv6) / r2, d)
    return f, 4 * np.sum((inv6**2 - inv6)[np.triu_indices(len(pos), k=1)]), r2


f, potential, r2 = forces(pos)
energies = []
for _ in range(4):
    vel += 0.5 * dt * f
    pos += dt * vel
    pos %= box
    f, potential, r2 = forces(pos)
    vel += 0.5 * dt * f
    energies.append(potential + 0.5 * np.sum(vel**2))
energies = np.array(energies)
counts, edges = np.histogram(np.sqrt(r2[np.isfinite(r2)]), bins=8, range=(0, box / 2))
rdf = counts / (4 * np.pi * edges[1:] ** 2 * np.diff(edges))
print(f"E = {energies[-1]:.4f}, drift {np.ptp(energies):.1e}, peak bin {rdf.argmax():d}")
