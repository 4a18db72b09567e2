"""Tiled algorithms, written on the public task API."""
