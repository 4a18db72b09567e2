"""The package's calls that only Linux has."""

from __future__ import annotations

import contextlib
import os


def is_unlinked(address: int) -> bool:
    """Whether the file that is mapped there has lost its name, which another may now have."""
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
        for line in maps:
            if line.endswith(b" (deleted)\n"):
                start, stop = (int(each, 16) for each in line.split()[0].split(b"-"))
                if start <= address < stop:
                    return True
    return False


def reserve_disk_space(path: str) -> None:
    """A full disk is then an error here, and not a fault while a mapped page is written."""
    with open(path, "r+b") as file:
        os.posix_fallocate(file.fileno(), 0, os.fstat(file.fileno()).st_size)
