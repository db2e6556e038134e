"""Pass and fail, in a plant's own words."""

from defectwatch.settings.input import InputSettings
from defectwatch.values import Unreadable, word_of

# (defectives, items). A skipped unit is neither, so it adds nothing to a lot.
Found = tuple[int, int]
PASS, FAIL, SKIP = (0, 1), (1, 1), (0, 0)

_USUAL_WORDS = {
    **dict.fromkeys(["pass", "passed", "ok", "good", "accept", "accepted", "io", "i.o."], PASS),
    **dict.fromkeys(["fail", "failed", "ng", "nok", "not ok", "bad", "nio", "n.i.o."], FAIL),
    **dict.fromkeys(["reject", "rejected", "defective", "scrap"], FAIL),
    **dict.fromkeys(["skip", "skipped", "aborted"], SKIP),
}
_ANY_OTHER = "*"


class ResultWords:
    """The usual words, and over them the ones that the settings list."""

    def __init__(self, mapping: InputSettings) -> None:
        self._found = dict(_USUAL_WORDS)
        self._found |= dict.fromkeys(map(word_of, mapping.pass_values), PASS)
        self._found |= dict.fromkeys(map(word_of, mapping.fail_values), FAIL)
        self._found |= dict.fromkeys(map(word_of, mapping.skip_values), SKIP)
        self._otherwise = self._found.get(_ANY_OTHER)

    def found(self, value: object) -> Found | None:
        """What one result, or a tuple of units' results, adds up to. None if it is absent."""
        if isinstance(value, tuple):
            defectives = items = 0
            for unit in dict.fromkeys(value):
                found = self.found(unit)
                if found is None:
                    raise Unreadable(unit, "for one of the units")
                defectives += found[0] * value.count(unit)
                items += found[1] * value.count(unit)
            return (defectives, items) if value else None
        word = word_of(value)
        if found := self._found.get(word):
            return found
        if word and self._otherwise is None:
            raise Unreadable(
                value,
                "not a known word for pass or fail; "
                "list it in pass_values, fail_values or skip_values in [input]",
            )
        return self._otherwise if word else None
