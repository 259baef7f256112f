"""PageRank, shortest paths and triangles in a random graph."""

import numpy as np

n = 12
links = np.random.default_rng(5).integers(0, n, size=(30, 2))
links = np.unique(np.sort(links[links[:, 0] != links[:, 1]], axis=1), axis=0)
adjacent = np.zeros((n, n), dtype=bool)
adjacent[tuple(links.T)] = True
adjacent |= adjacent.T
degree = adjacent.sum(axis=1)
walk = np.divide(adjacent, degree, out=np.zeros((n, n)), where=degree != 0)

rank = np.ones(n) / n
while True:
    previous, rank = rank, 0.15 / n + 0.85 * walk @ rank
    if np.linalg.norm(rank - previous, 1) < 1e-2:
        break
top = rank.argsort()[::-1][:3]

distance = np.where(adjacent, 1, np.inf)
distance.flat[:: n + 1] = 0
for k in range(n):
    distance = np.minimum(distance, np.add.outer(distance[:, k], distance[k]))
triangles = np.linalg.matrix_power(adjacent.astype(int), 3).trace() // 6

seen, queue = {0}, [0]
while queue:
    for neighbour in adjacent[queue.pop()].nonzero()[0]:
        if neighbour not in seen:
            seen.add(neighbour)
            queue.append(neighbour)
names = list("abcdefghijkl")
print([names[i] for i in top], int(distance[distance < np.inf].max()), triangles, len(seen))
