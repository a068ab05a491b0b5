"""From a posterior density and a prior to a Bayes factor."""

from .curve import Curve
from .curves import scan, sensitivity
from .point import savage_dickey
from .posing import Test, pose
from .regions import region
from .shelves import shelf

__all__ = ["Curve", "Test", "pose", "region", "savage_dickey", "scan", "sensitivity", "shelf"]
