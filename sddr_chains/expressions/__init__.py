"""Formulas from users and their files, which are parsed and never run."""

from .expression import Expression

__all__ = ["Expression"]
