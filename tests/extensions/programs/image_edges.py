"""Equalise a noisy picture, find its edges, and threshold it by Otsu's method."""

import numpy as np

rng = np.random.RandomState(0)
yy, xx = np.ogrid[:24, :32]
image = np.full((24, 32, 3), 40, dtype=np.uint8)
image[(yy - 12) ** 2 + (xx - 14) ** 2 < 49] = (200, 160, 90)
image = np.clip(image + rng.normal(0, 8, image.shape), 0, 255).astype("uint8")
# Without the nudge, the last bit of a sum decides the level of an exactly grey pixel.
gray = np.uint8(np.dot(image[..., :3], [0.299, 0.587, 0.114]) + 1e-9)

hist = np.bincount(gray.ravel(), minlength=256)
cdf = hist.cumsum()
equalised = (255 * cdf // cdf[-1]).astype(np.uint8)[gray]

sobel = np.outer([1, 2, 1], [-1, 0, 1]).astype(np.float32)
padded = np.pad(gray.astype(np.float32), 1, mode="reflect")
windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))
edges = np.hypot((windows * sobel).sum(axis=(2, 3)), np.tensordot(windows, sobel.T))
edges /= edges.max()
row, col = np.unravel_index(edges.argmax(), edges.shape)

w = cdf / gray.size
mu = np.cumsum(hist * np.arange(256)) / gray.size
with np.errstate(divide="ignore", invalid="ignore"):
    between = np.nan_to_num((mu[-1] * w - mu) ** 2 / (w * (1 - w)), posinf=0)
mask = gray > np.argmax(between)
centre = np.argwhere(mask).mean(0)
thumbnail = np.rot90(np.flipud(equalised))[::4, ::4].copy()
print(f"{image.shape} {image.dtype}: edge at {row}, {col}; {mask.mean():.1%} foreground")
