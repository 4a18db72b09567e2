"""Derivatives, as transformations of the graphs of programs."""
