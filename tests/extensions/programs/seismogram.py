"""A synthetic trace: filter it, pick the arrival, and locate the source."""

import numpy as np

rng = np.random.default_rng(11)
dt = 0.01
t = np.arange(0, 2.56, dt)
a = (np.pi * 12 * np.arange(-15, 16) * dt) ** 2
reflectivity = np.zeros_like(t)
reflectivity[[90, 140, 200]] = [1.0, -0.6, 0.3]
trace = np.convolve(reflectivity, (1 - 2 * a) * np.exp(-a), mode="same")
trace += 0.02 * rng.standard_normal(t.size) + 0.1 * t
trace -= np.poly1d(np.polyfit(t, trace, 1))(t)

spectrum = np.fft.rfft(trace * np.hanning(len(trace)))
f = np.fft.rfftfreq(len(trace), dt)
spectrum[np.logical_or(f < 2, f > 30)] = 0
clean = np.fft.irfft(spectrum)
energy = np.cumsum(np.append(0, np.square(clean)))
ratio = (energy[40:] - energy[35:-5]) / 5 / ((energy[40:] - energy[:-40]) / 40)
pick = np.argmax(ratio > 6) + 40
window = clean[pick - 10 : pick + 20]
lag = np.correlate(np.roll(clean, 7), clean, "full").argmax() - (len(clean) - 1)

stations = np.array([(0, 0), (30, 5), (10, 40), (-20, 15)], dtype="float64")
arrivals = np.linalg.norm(stations - [8, 12], axis=1) / 6
source = np.array([1.0, 1.0])
for _ in range(3):
    distance = np.linalg.norm(source - stations, axis=1)
    jacobian = (source - stations) / distance[:, None] / 6
    source += np.linalg.lstsq(jacobian, arrivals - distance / 6, rcond=None)[0]
print(f"pick {t[pick]:.2f} s, lag {lag}, source {np.array2string(source, precision=2)}")
