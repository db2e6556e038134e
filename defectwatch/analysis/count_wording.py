"""Puts the record of a fraction or a rate into plain words."""

from collections.abc import Callable
from typing import Any

from defectwatch.analysis.answer import Summary, chance, digits_for, interval_phrase, percent
from defectwatch.units import format_number, format_rate

Record = dict[str, Any]
Show = Callable[[float], str]


def describe(record: Record, summary: Summary) -> list[str]:
    def show(rate: float) -> str:
        digits = digits_for(rate, 4 * summary.variance**0.5)
        # A very vague prior puts a lower end hundreds of zeros after the point.
        rate = 0 if rate < 1e-12 * summary.mean else rate
        return format_rate(rate, record["model"], like=summary.mean, digits=digits)

    sentences = [f"{_data(record['model'], record)}.", *_rate(record, summary, show)]
    if "limit" in record:
        sentences += _limit(record, summary)
    if "next" in record:
        sentences.append(_future(record))
    if "versus" in record:
        other = record["versus"]
        sentences.append(
            f"Compared with {_data(record['model'], other)} (best value {show(other['best'])}), "
            f"the probability that this one is worse is {chance(other['p_worse'])}."
        )
    return sentences


def _data(model: str, data: Record) -> str:
    if model == "beta":
        return f"{data['count']:,} defective of {data['size']:,.0f} inspected"
    defects = "defect" if data["count"] == 1 else "defects"
    return f"{data['count']:,} {defects} in an exposure of {format_number(data['size'], 6)}"


def _rate(record: Record, summary: Summary, show: Show) -> list[str]:
    name = "true defect rate" if "observed" in record else "defect rate"
    if record["model"] == "gamma":
        name += " per unit of exposure"
    sentences = [f"The {name} is {interval_phrase(summary, show)}."]
    if record["count"] == 0 and summary.mode is None and summary.kind == "central":
        sentences = [
            f"The {name} is below {show(summary.upper)}: its {percent(summary.level)} interval "
            f"is {show(summary.lower)} to {show(summary.upper)}."
        ]
    if summary.mode is None:
        sentences.append(
            f"The best single value is the mean, {show(summary.mean)}, as there is no peak: "
            f"{_why_no_peak(record, summary)}."
        )
    else:
        sentences.append(
            f"The most probable value is {show(summary.mode)} (the mean is {show(summary.mean)})."
        )
    if observed := record.get("observed"):
        sentences.append(
            "With the inspection's own errors left in, it would be "
            f"{interval_phrase(Summary(**observed), show).partition(', with')[0]}."
        )
    if record.get("fewer_than_false_alone"):
        sentences.append(
            "Check the inspection's error rate: that alone should have given a higher count."
        )
    if usual := record["usual"]:
        comment = "" if usual["error"] else ", a certainty that no sample can give"
        sentences.append(
            f"The usual k/n ± error is {show(usual['value'])} ± {show(usual['error'])}{comment}."
        )
    return sentences


def _why_no_peak(record: Record, summary: Summary) -> str:
    if not record["size"]:
        return "there are no data yet"
    if record["model"] == "beta" and summary.mean > 0.5:
        return "the probability rises all the way to 100%"
    if record["count"] and "observed" in record:
        return "the inspection's own errors could explain every defect"
    return "the probability rises all the way to a rate of 0"


def _limit(record: Record, summary: Summary) -> list[str]:
    limit, needed = record["limit"], record["clean_run_needed"]
    named = f"the limit of {format_rate(limit, record['model'], digits=6)}"
    above = f"the probability that it is above is {chance(record['p_above_limit'])}"
    if not needed:
        return [f"It is under {named}: {above}."]
    # An upper bound has no lower end to judge by, so judge by the probability.
    sure = record["p_above_limit"] >= summary.level
    if sure if summary.kind == "upper" else summary.lower > limit:
        return [
            f"It is above {named}: the probability of that is {chance(record['p_above_limit'])}."
        ]
    if record["model"] == "beta":
        more = f"{needed:,} more {'item' if needed == 1 else 'items'}"
    else:
        more = f"A further exposure of about {format_number(needed, 3)}"
    return [
        f"It may be on either side of {named}: {above}.",
        f"{more} with no defect would show that it is under the limit.",
    ]


def _future(record: Record) -> str:
    future = record["next"]
    size = format_number(future["size"], 6)
    span, what = f"{size} items", "defective"
    if record["model"] == "gamma":
        span, what = f"exposure of {size}", "defects"
    if "observed" in record:
        what = f"truly {what}" if record["model"] == "beta" else f"true {what}"
    return (
        f"In the next {span}, expect {format_number(future['mean'])} {what}: from "
        f"{future['lower']:,} to {future['upper']:,}, with at least {percent(record['level'])} "
        f"probability. The probability of none is {chance(future['p_none'])}."
    )
