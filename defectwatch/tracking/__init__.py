"""Following each line's rate event by event, and judging every rule but `silent`.

A line's whole state is one TRACK record and its settings one TUNING record, both at its slot in
an array. Any split of the same events into calls gives the same tracks and signals, bit for bit.
"""

from defectwatch.tracking.calls import (
    close,
    has_true_rate,
    judged,
    observe,
    retune,
    start,
    summarise,
)
from defectwatch.tracking.dtypes import RULES, SAMPLE, SIGNAL, SUMMARY, TRACK, TUNING
from defectwatch.tracking.facts import Facts, facts_of, put_facts, resume
from defectwatch.tracking.tuning import tuning_of

__all__ = [
    "RULES",
    "SAMPLE",
    "SIGNAL",
    "SUMMARY",
    "TRACK",
    "TUNING",
    "Facts",
    "close",
    "facts_of",
    "has_true_rate",
    "judged",
    "observe",
    "put_facts",
    "resume",
    "retune",
    "start",
    "summarise",
    "tuning_of",
]
