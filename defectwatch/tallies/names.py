"""Numbers for the lines, products, tags and defect types in tallies, and the cap on them."""

from collections import Counter, defaultdict
from typing import NamedTuple

from defectwatch.labels import PRODUCT, label_of, values_of

OTHER = "(other)"

# The kinds of name, besides PRODUCT. A line's kind is its model, "beta" or "gamma", so that
# items are never added to exposure.
TAGS = "tags"  # a combination of them, as a label
DEFECT_TYPE = "defect_type"
TAG = "tag:"  # and then its name: one of its values

_COMBINATIONS_PER_VALUE = 10


class Name(NamedTuple):
    kind: str
    text: str
    month: int = 0  # of the event that brought it, counted from the epoch


def without_nul(text: str) -> str:
    """PostgreSQL takes any other character."""
    return text.replace("\0", "\N{SYMBOL FOR NULL}")


class Names:
    """Only grows. A name's id is its place in `all`.

    Each month may bring so many new names of a kind, and further ones become OTHER. So a serial
    number that is used as a tag costs little, and no count is lost.
    """

    def __init__(self, max_new_values: int) -> None:
        self.all = [Name("", "")]
        self._max_new_values = max_new_values
        self._ids: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._new: Counter[tuple[str, int]] = Counter()
        self._labels: dict[str, tuple[int, int]] = {"": (0, 0)}

    def of_kind(self, kind: str) -> dict[str, int]:
        """Each one's id, by its text."""
        return self._ids.get(kind, {})

    @property
    def tag_names(self) -> list[str]:
        return sorted(kind.removeprefix(TAG) for kind in self._ids if kind.startswith(TAG))

    def add(self, name: Name) -> int:
        """Whatever the cap."""
        if "\0" in name.text:
            name = name._replace(text=without_nul(name.text))
        ids = self._ids[name.kind]
        if name.text not in ids:
            ids[name.text] = len(self.all)
            self.all.append(name)
            self._new[name.kind, name.month] += 1
        return ids[name.text]

    def capped(self, name: Name) -> int:
        if not name.text:
            return 0
        return self.add(
            name if self._fits(name, self._max_new_values) else name._replace(text=OTHER)
        )

    def _fits(self, name: Name, most: float) -> bool:
        return name.text in self._ids[name.kind] or self._new[name.kind, name.month] < most

    def _combination(self, tags: dict[str, str], month: int) -> int:
        """Beyond the cap, the tags with the most values give way first, which spares the others.

        Each tag that gives way frees half as much more room as the one before.
        """
        most = more = float(self._max_new_values * _COMBINATIONS_PER_VALUE)
        for tag in sorted(tags, key=lambda tag: -len(self._ids[TAG + tag])):
            if self._fits(Name(TAGS, label_of(tags), month), most):
                break
            tags, more = tags | {tag: OTHER}, more / 2
            most += more
        return self.add(Name(TAGS, label_of(tags), month)) if tags else 0

    def of_label(self, label: str, month: int) -> tuple[int, int]:
        """The ids of its product and of its tags."""
        if known := self._labels.get(label):
            return known
        tags = values_of(label)
        product = self.capped(Name(PRODUCT, tags.pop(PRODUCT, ""), month))
        for name, value in tags.items():
            tags[name] = self.all[self.capped(Name(TAG + name, value, month))].text
        ids = product, self._combination(tags, month)
        if not any(OTHER in self.all[each].text for each in ids):
            self._labels[label] = ids
        return ids
