"""The fixed-size records that the compiled loop works on.

A pair (a, b) is a Beta(a, b) or a Gamma(shape a, rate b), by the line's model.
"""

from typing import Any, TypeAlias

import numpy as np

from defectwatch.rules import Rule

# One element of an array of these dtypes. Compiled code reads its fields as attributes.
Track: TypeAlias = Any
Run: TypeAlias = Any
Tuning: TypeAlias = Any
Summary: TypeAlias = Any
Signal: TypeAlias = Any
Outbox: TypeAlias = Any

# The standing rules come first: their codes also index `episodes`.
RULES: tuple[Rule, ...] = (
    "limit",
    "warn",
    "no_defects",
    "shift_up",
    "shift_down",
    "outlier",
    "bad_lot",
)
LIMIT, WARN, NO_DEFECTS, SHIFT_UP, SHIFT_DOWN, OUTLIER, BAD_LOT, SAMPLE = range(8)
STANDING_RULES = 3

# What the loop is asked to do, and so why a signal was raised.
OBSERVE, RETUNE, CLOSE, SUMMARISE = range(4)

MAX_RUNS = 12
VARIATION_STEPS = 18


def _floats(names: str) -> list[tuple[str, str]]:
    return [(name, "<f8") for name in names.split()]


def _integers(names: str) -> list[tuple[str, str]]:
    return [(name, "<i8") for name in names.split()]


# One guess at when the present run began, and the posterior that follows from it.
RUN = np.dtype(
    [
        *_floats("weight a b"),
        *_floats("before_a before_b"),  # the baseline when it began; 0 if it is no new run
        *_integers("since_seq"),
        *_floats("since_time_s"),
        *_floats("low_cut high_cut"),  # in a summary: the scores of true rates 0 and 1
    ]
)

EPISODE = np.dtype([*_integers("opened_seq cause_seq since_seq"), *_floats("since_time_s")])

TRACK = np.dtype(
    [
        # A pass touches these fields only, so they share a few cache lines.
        *_integers("model seq"),
        *_floats("time_s size size_rest"),
        *_floats("pool pool_room"),  # clean size not yet in `runs`, and how much may wait
        *_integers("pool_seq"),
        *_floats("pool_time_s"),
        *_floats("prior_a prior_b count count_rest"),
        *_integers("firing run_count first_seq"),
        *_floats("first_time_s"),
        *_floats("mean variance"),  # of `runs`
        *_floats("baseline_a baseline_b"),  # everything since the last shift, but outliers
        *_integers("baseline_seq shift_seq shift_direction"),  # when it began, and was reported
        *_floats("normal_a normal_b"),  # the longest baseline that a rise has ended
        *_floats("clean clean_a clean_b"),  # size since the last defect, and the posterior then
        *_integers("clean_seq"),
        *_floats("clean_time_s"),
        *_integers("outlier_seq earlier_outlier_seq"),
        *_integers("cause_seq cause_last_seq cause_rules cause_direction"),
        *_integers("lots_scored scored_at_outlier"),
        *_floats(
            "variation cautious_variation lots_count lots_size"
        ),  # the last two fade as lots go by
        ("variation_scores", "<f4", (VARIATION_STEPS,)),
        ("episodes", EPISODE, (STANDING_RULES,)),
        ("runs", RUN, (MAX_RUNS,)),  # oldest first
    ],
    align=True,
)

TUNING = np.dtype(
    [
        *_floats("limit warn"),  # NaN where there is none
        *_floats("tail"),  # probability beyond each end of the interval
        *_integers("track_changes rules_on"),
        *_floats("hazard max_hazard"),  # chance of a change per expected defect, and per event
        *_floats("shift_probability lot_tail clean_log_probability"),
        *_floats("false_a false_b false_reject_rate escape_rate"),
    ],
    align=True,
)

SUMMARY = np.dtype(
    [
        *_integers("model seq firing"),
        *_floats("time_s prior_a prior_b count count_rest size size_rest"),
        *_floats("mean lower upper p_above_limit"),
        *_floats("true_mean true_lower true_upper true_p_above_limit"),
        *_floats("lot_variation"),
    ],
    align=True,
)

SIGNAL = np.dtype(
    [
        *_integers("event slot opened_seq since_seq cause_seq"),
        *_floats("since_time_s"),
        *_floats("rate_before rate_after"),  # NaN where the rule has none
        *_floats("defects_before"),  # behind rate_before, the prior's included
        *_floats("count size"),  # of the lot
        ("action", "<i4"),
        ("rule", "<i2"),
        ("resolved", "?"),
        ("unconfirmed", "?"),
        ("summary", SUMMARY),
    ],
    align=True,
)

# Room to work in while one event is handled.
OUTBOX = np.dtype(
    [
        *_integers("used"),
        ("signals", SIGNAL, (SAMPLE + 1,)),  # each rule raises at most one, and so does sampling
        ("scratch", "<f8", (VARIATION_STEPS,)),
    ],
    align=True,
)
