"""Names that a line could have, by which to check what the patterns of `[lines]` would give it."""

import re
import string
from collections import deque
from fnmatch import fnmatchcase

_PART = re.compile(r"\[!?+\]?+[^\]]*\]|.", re.DOTALL)


def is_pattern(key: str) -> bool:
    return bool(set(key) & set("*?["))


def name_matching(*patterns: str) -> str | None:
    """A name that fits them all, if there is one, with as little else in it as can be."""
    parts = [_PART.findall(pattern) for pattern in patterns]
    letters = dict.fromkeys("x" + string.digits + string.ascii_letters + "".join(patterns))
    start = (0,) * len(parts)
    names = {start: ""}
    waiting = deque([start])
    while waiting:
        places = waiting.popleft()
        wanted = [own[at] if at < len(own) else None for own, at in zip(parts, places, strict=True)]
        if not any(wanted):
            return names[places]
        # A star may be left behind, or all the patterns take one more letter.
        steps = [
            ((*places[:i], places[i] + 1, *places[i + 1 :]), "")
            for i, part in enumerate(wanted)
            if part == "*"
        ]
        fitting = (c for c in letters if all(part and fnmatchcase(c, part) for part in wanted))
        if letter := next(fitting, None):
            moved = (at + (part != "*") for at, part in zip(places, wanted, strict=True))
            steps.append((tuple(moved), letter))
        for after, text in steps:
            if after not in names:
                names[after] = names[places] + text
                waiting.append(after)
    return None


def usual_name(pattern: str) -> str | None:
    """A name that fits this pattern, and is unlikely to fit a narrower one."""
    return name_matching("".join("xyz" if p == "*" else p for p in _PART.findall(pattern)))
