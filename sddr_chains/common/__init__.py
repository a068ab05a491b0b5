"""Small tools that every other part of the package uses."""
