"""`python -m hyperfold check`: compares a plug-in with cpu-scalar and with identities."""

from hyperfold._conformance.runner import Report, check

__all__ = ["Report", "check"]
