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
Cuts: TypeAlias = Any

# The standing rules come first: their codes also index `episodes`.
RULES: tuple[Rule, ...] = (
    "limit",
    "warn",
    "no_defects",
    "shift_up",
    "shift_down",
    "outlier",
    "bad_lot",
    "drift",
    "repaired",
)
LIMIT, WARN, NO_DEFECTS, SHIFT_UP, SHIFT_DOWN, OUTLIER, BAD_LOT, DRIFT, REPAIRED, SAMPLE = range(10)
STANDING_RULES = 3

# What the loop is asked to do, and so why a signal was raised.
OBSERVE, RETUNE, CLOSE, SUMMARISE = range(4)

MAX_RUNS = 12
MAX_BLOCKS = 12
WORST_LOTS = 12

# The changes that are watched for, as factors of the baseline's odds.
RISES = (1.25, 1.6, 2.3, 4.0, 9.0, 40.0)
FALLS = (0.7, 0.35, 0.05)


def _floats(names: str) -> list[tuple[str, str]]:
    return [(name, "<f8") for name in names.split()]


def _integers(names: str) -> list[tuple[str, str]]:
    return [(name, "<i8") for name in names.split()]


def _small(names: str) -> list[tuple[str, str]]:
    return [(name, "<i2") for name in names.split()]


# One guess at when the present run began, and the posterior that follows from it.
RUN = np.dtype(
    [
        *_floats("weight a b"),
        *_floats("before_a before_b"),  # the baseline when it began; 0 if it is no new run
        *_integers("since_seq"),
        *_floats("since_time_s"),
    ]
)

# A stretch of the past, which began after the event `after_seq`.
BLOCK = np.dtype(
    [*_integers("after_seq"), *_floats("after_time_s"), ("count", "<f4"), ("size", "<f4")]
)

# Of the lots' own rates about the baseline, on the log-odds scale (Gamma: log).
MOMENTS = np.dtype([(name, "<f4") for name in ("weight", "square", "cube")])

EPISODE = np.dtype([*_integers("opened_seq cause_seq since_seq"), *_floats("since_time_s")])

TRACK = np.dtype(
    [
        # A pass touches these fields only, so they share a few cache lines.
        *_small("model run_count"),
        ("late_since_cause", "<i4"),
        *_integers("seq"),
        *_floats("time_s size size_rest"),
        *_floats("pool pool_room"),  # clean size not yet in `runs`, and how much may wait
        *_integers("pool_seq"),
        *_floats("pool_time_s"),
        *_floats("prior_a prior_b count count_rest"),
        *_floats("late_count late_size"),  # the part of the totals that steers nothing
        *_integers("first_seq"),
        *_floats("first_time_s"),
        *_floats("mean variance"),  # of `runs`
        *_floats("baseline_a baseline_b"),  # everything since the last shift, but outliers
        *_integers("baseline_seq shift_seq"),  # when it began, and was reported
        *_floats("normal_a normal_b"),  # the longest baseline that a rise has ended
        *_floats("undo_odds"),  # of a defect, before the last shift
        *_floats("healthy_a healthy_b"),  # the baseline that a repair is held against
        *_floats("clean clean_a clean_b"),  # size since the last defect, and the posterior then
        *_integers("clean_seq"),
        *_floats("clean_time_s"),
        *_integers("cause_seq cause_last_seq"),
        *_floats("variation"),  # with `power`, the model of a lot
        ("power", "<f4"),
        ("lots_scored", "<f4"),  # the weight of the lots behind it
        ("moments", MOMENTS),  # of all lots learned from
        ("calm_moments", MOMENTS),  # as they were before any shift that may be under way
        *_floats("correlation"),  # that the lots in `runs` are discounted by
        *_floats("lots_size lots_seen"),  # their typical size and whole size
        ("outlier_counts", "<f4", (2,)),  # the last two, which are not in the baseline
        ("outlier_sizes", "<f4", (2,)),
        ("worst", "<f4", (WORST_LOTS,)),  # the highest scores of lots, highest first
        ("worst_of", "<f4"),  # so many lots
        ("since_outlier", "<f4"),  # lots
        ("lots_waited", "<f4"),  # for the evidence of a shift to blow over
        ("recent_shifts", "<f4"),  # fades as lots go by
        ("undo_weight", "<f4"),  # of the oldest run, at which the last shift did not last
        ("evidence", "<f4", (len(RISES + FALLS),)),
        *_small("firing cause_rules cause_direction shift_direction"),
        *_small("outliers"),  # what is to become of those two
        *_small("repair block_count watches_drift"),
        ("blocks", BLOCK, (MAX_BLOCKS,)),  # oldest first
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
        *_floats("rise_threshold fall_threshold clean_log_probability"),
        *_floats("lot_tail tail_per_defect"),  # of an outlier: at most, and per expected defect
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
        *_floats("after_lower after_upper"),
        *_floats("rise_per_event event_s"),  # of a drift
        ("events_to_limit", "<f8", (3,)),  # earliest, likeliest, latest
        *_floats("defects_before"),  # behind rate_before, the prior's included
        *_floats("count size"),  # of the lot
        ("action", "<i2"),
        ("rule", "<i2"),
        ("resolved", "?"),
        ("unconfirmed", "?"),
        ("for_information", "?"),
        ("after_reset", "?"),
        ("summary", SUMMARY),
    ],
    align=True,
)

# Room to work in while one event is handled.
OUTBOX = np.dtype(
    [
        *_integers("used"),
        ("signals", SIGNAL, (SAMPLE + 1,)),  # each rule raises at most one, and so does sampling
        ("cuts", "<f8", (MAX_RUNS, 2)),  # for each run, the scores of true rates 0 and 1
    ],
    align=True,
)
