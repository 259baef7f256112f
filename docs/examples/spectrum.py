"""Finds two tones buried in noise with Welch's method, and plots the spectrum. Needs matplotlib.

ACLNN_ARRAY_DEVICE=sim:a2 python spectrum.py
"""

from matplotlib.figure import Figure

import aclnn_array as xp

RATE = 1024  # Samples a second.


def recording(seconds, rng):
    time = xp.arange(seconds * RATE, dtype=xp.float32) / RATE
    tones = 0.5 * xp.sin(2 * xp.pi * 50 * time) + 0.3 * xp.sin(2 * xp.pi * 120 * time)
    return tones + rng.standard_normal(time.shape, dtype=xp.float32)


def welch(signal, length):
    """Frequencies and power density, averaged over half-overlapping segments of an even length."""
    segments = xp.lib.stride_tricks.sliding_window_view(signal, length)[:: length // 2]
    window = xp.sin(xp.pi / length * xp.arange(length, dtype=signal.dtype)) ** 2
    spectra = xp.fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * window)
    density = (spectra.real**2 + spectra.imag**2).mean(axis=0) / (RATE * xp.sum(window**2))
    density[1:-1] *= 2  # These stand for the negative frequencies too.
    return xp.fft.rfftfreq(length, d=1 / RATE), density


def strongest_peaks(frequencies, density, count):
    middle = density[1:-1]
    heights = xp.where((middle > density[:-2]) & (middle > density[2:]), middle, 0)
    return frequencies[1:-1][xp.argsort(-heights)[:count]]


def main(seconds=60, length=512, plot="spectrum.png"):
    frequencies, density = welch(recording(seconds, xp.random.default_rng(0)), length)
    peaks = strongest_peaks(frequencies, density, 2)
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    axes.semilogy(xp.asnumpy(frequencies), xp.asnumpy(density))
    axes.set(xlabel="frequency (Hz)", ylabel="power per Hz")
    figure.savefig(plot)
    print(f"tones found on {peaks.device}: {peaks[0]:.0f} Hz and {peaks[1]:.0f} Hz; see {plot}")
    return peaks


if __name__ == "__main__":
    main()
