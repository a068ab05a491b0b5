"""The estimators of the posterior density at a point, and the `Fit` that they share.

Each is a module here that defines ``estimate(fit, target, point, denominator)``, and is listed
below. This file imports nothing, so that the command line can read the list at once.
"""

METHODS = ("auto", "surrogate", "smooth", "kde", "histogram", "gaussian")
