"""Estimators for scikit-learn. They need the extra `sklearn`."""

from outof.extras import require

require("sklearn", "sklearn", "outof.sklearn")

from outof.sklearn.naive_bayes import NaiveBayes  # noqa: E402
from outof.sklearn.rate_encoder import RateEncoder  # noqa: E402

__all__ = ["NaiveBayes", "RateEncoder"]
