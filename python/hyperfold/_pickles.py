"""What the stored formats share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def check_format(state: Mapping[str, Any], what: str, version: int) -> None:
    if state.get("version") != version:
        raise ValueError(
            f"this {what} was pickled in format {state.get('version')}, "
            f"but this Hyperfold reads format {version}; upgrade it"
        )
