"""Predicts a concentration from noisy spectra with scikit-learn's PCA and ridge, on the device.

    SCIPY_ARRAY_API=1 ACLNN_ARRAY_DEVICE=sim:a2 python pca_ridge.py

scikit-learn needs that variable and `array_api_dispatch`. Without them it works on the host.
An NPU factorises only small matrices, so with more data the SVD is a counted host fallback.
"""

import sklearn
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import aclnn_array as xp

SUBSTANCES = 5


def mixtures(samples, channels, rng):
    """Spectra of mixtures whose absorption bands overlap, and the amount of the first substance."""
    wavelength = xp.linspace(0, 1, channels, dtype=xp.float32)
    centres = xp.linspace(0.2, 0.8, SUBSTANCES, dtype=xp.float32)
    bands = xp.exp(-(((wavelength - centres[:, None]) / 0.12) ** 2))
    amounts = rng.random((samples, SUBSTANCES), dtype=xp.float32)
    noise = 0.05 * rng.standard_normal((samples, channels), dtype=xp.float32)
    return amounts @ bands + noise, amounts[:, 0]


def main(samples=600, channels=48):
    spectra, amount = mixtures(samples, channels, xp.random.default_rng(0))
    split = samples * 3 // 4
    # These two solvers are among those that scikit-learn can run on any array library.
    model = make_pipeline(PCA(SUBSTANCES, svd_solver="full"), Ridge(alpha=0.1, solver="svd"))
    with sklearn.config_context(array_api_dispatch=True):
        model.fit(spectra[:split], amount[:split])
        predicted = model.predict(spectra[split:])
        score = model.score(spectra[split:], amount[split:])
    print(f"R² of unseen samples on {predicted.device}: {score:.3f}")
    return predicted, score


if __name__ == "__main__":
    main()
