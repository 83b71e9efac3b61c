"""Times within a recording, as people write and read them."""

import re

_CLOCK = re.compile(r"(?:([0-9]{1,4}):(?=[0-5]?[0-9]:))?([0-9]{1,4}):([0-5]?[0-9](?:[.,][0-9]+)?)")
_SECONDS = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?s")


def parse_time(text: str) -> float | None:
    """The seconds in `1:02:05`, `1:35.5` (minutes first) or `90s`. None for any other text."""
    if match := _CLOCK.fullmatch(text):
        hours, minutes, seconds = match.groups("0")
        return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
    match = _SECONDS.fullmatch(text)
    return float(match[1]) if match else None


def clock(time_s: float, tenths: bool = True, hours: bool = False) -> str:
    """A time as a video player shows it: 1:05.3, or 1:02:05.3. With `hours`, 0:01:05.3."""
    seconds, tenth = divmod(round(time_s * 10), 10)
    minutes, seconds = divmod(seconds, 60)
    start = f"{minutes // 60}:{minutes % 60:02d}" if hours or minutes >= 60 else str(minutes)
    return f"{start}:{seconds:02d}" + (f".{tenth}" if tenths else "")
