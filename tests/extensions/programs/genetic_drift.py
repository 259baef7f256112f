"""Wright-Fisher drift with selection, and statistics of a genotype sample."""

import numpy as np

np.random.seed(42)
size, loci = 50, 20
freq = np.random.beta(2, 2, loci)
history = [freq.copy()]
for _ in range(5):
    fit = freq * 1.05 / (1 + 0.05 * freq)
    freq = np.random.binomial(2 * size, fit) / (2 * size)
    history.append(freq)
history = np.vstack(history)
heterozygosity = np.mean(2 * history * (1 - history), axis=1)

genotypes = np.random.binomial(2, freq, size=(size, loci)).astype(np.int8)
genotypes[np.random.rand(size, loci) < 0.02] = -1
called = np.where(genotypes < 0, np.nan, genotypes)
p = np.nanmean(called, axis=0) / 2
common = np.flatnonzero(np.minimum(p, 1 - p) > 0.1)
z = np.nan_to_num(called - 2 * p)[:, common]
linkage = np.corrcoef(z, rowvar=False) ** 2
linkage[np.diag_indices_from(linkage)] = 0
rare = np.setdiff1d(np.arange(loci), common)
sample = np.random.choice(size, 10, replace=False)
kinship = (z @ z.T)[np.ix_(sample, sample)]
values, counts = np.unique(genotypes, return_counts=True)
print(dict(zip(values.tolist(), counts.tolist(), strict=True)), np.count_nonzero(p > 0.5))
