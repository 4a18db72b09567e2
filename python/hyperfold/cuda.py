"""Whether CUDA devices can be used."""

from hyperfold._installation import available_backends

__all__ = ["device_count", "is_available"]


def device_count() -> int:
    """How many CUDA devices Hyperfold can compute on. No bundled plug-in drives any."""
    return 0


def is_available() -> bool:
    """Whether CUDA operands can be used."""
    return "cuda" in available_backends() and device_count() > 0
