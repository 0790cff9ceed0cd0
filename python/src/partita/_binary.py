"""Finding the `partita` program."""

import functools
import importlib.metadata
import shutil
from pathlib import Path

from ._errors import UsageError


def find_binary() -> str:
    """Return the program that came in this package's wheel, or else the one on PATH."""
    found = _from_wheel() or shutil.which("partita")
    if found is None:
        raise UsageError(
            "cannot find the program partita\n    install the wheel that carries it, or put the program on PATH"
        )
    return found


@functools.cache
def _from_wheel() -> str | None:
    site = Path(__file__).parent.parent
    for distribution in importlib.metadata.distributions(name="partita", path=[str(site)]):
        # Not `files`, which leaves out those that `pip install --target` has moved into the folder.
        for line in (distribution.read_text("RECORD") or "").splitlines():
            recorded = line.rsplit(",", 2)[0]
            if recorded.endswith("bin/partita"):
                places = [site / "bin" / "partita", site / recorded]
                return next((str(place.resolve()) for place in places if place.is_file()), None)
    return None
