"""A monthly climatology, anomalies and a global warming trend with xarray, on the device.

The temperatures are made up. For real ones, open a file with xarray and move its values over:
`field.copy(data=xp.asarray(field.values))`.

    ACLNN_ARRAY_DEVICE=sim:a2 python climatology.py
"""

import numpy as np
import xarray as xr

import aclnn_array as xp

WARMING = 0.03  # Kelvin a year.


def temperatures(years, latitudes, rng):
    """Monthly means on a global grid. Coordinates are labels, and stay on the host."""
    coords = {
        "time": xr.date_range("1991-01-01", periods=12 * years, freq="MS"),
        "lat": np.linspace(-85, 85, latitudes, dtype=np.float32),
        "lon": np.linspace(0, 360, 2 * latitudes, endpoint=False),
    }
    year = xp.arange(12 * years, dtype=xp.float32)[:, None, None] / 12
    north = xp.sin(xp.asarray(np.deg2rad(coords["lat"])))[:, None]
    climate = 27 - 45 * north**2 - 15 * north * xp.cos(2 * xp.pi * year) + WARMING * year
    weather = 0.5 * rng.standard_normal((12 * years, latitudes, 2 * latitudes), dtype=xp.float32)
    return xr.DataArray(climate + weather, coords, tuple(coords), name="temperature")


def yearly_global_anomaly(field):
    """Each year's departure from the usual seasons, averaged over the globe by area."""
    by_month = field.groupby("time.month")
    anomaly = by_month - by_month.mean("time")
    area = xr.DataArray(xp.cos(xp.asarray(np.deg2rad(field.lat.values))), dims="lat")
    return anomaly.weighted(area).mean(("lat", "lon")).groupby("time.year").mean()


def main(years=30, latitudes=36):
    anomaly = yearly_global_anomaly(temperatures(years, latitudes, xp.random.default_rng(0))).data
    centred = xp.arange(years, dtype=xp.float32) - (years - 1) / 2
    trend = xp.sum(centred * anomaly) / xp.sum(centred**2)
    print(f"trend on {trend.device}: {10 * trend:.2f} K a decade")
    return trend


if __name__ == "__main__":
    main()
