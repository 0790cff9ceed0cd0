"""Times and key values, as Partita spells them."""

import re
from datetime import datetime, timedelta, timezone


def read_time(text: str) -> datetime:
    # Python 3.10 does not read a Z.
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def time_spec(start: datetime, end: datetime) -> str:
    """Return the spec of all that overlaps a half-open interval. A spec's range holds the whole of its last second."""
    # In UTC, since arithmetic in a zone goes by the wall clock.
    first = start.astimezone(timezone.utc)
    last = end.astimezone(timezone.utc) - timedelta.resolution
    return f"{first:%Y-%m-%dT%H:%M:%SZ}/{last:%Y-%m-%dT%H:%M:%SZ}"


def escape(value: str) -> str:
    """Return a key value as ids, specs and filters hold it."""
    if value == "*":
        return "%2A"
    return re.sub(r"[|/,%\x00-\x1f\x7f]", lambda found: f"%{ord(found[0]):02X}", value)
