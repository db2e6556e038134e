"""Answers about named alternatives: defect types, and hypotheses."""

from collections import Counter
from collections.abc import Sequence

from defectwatch.analysis.answer import Answer, Bars, chance, digits_for, percent
from defectwatch.inference.dirichlet import shares
from defectwatch.inference.hypotheses import bayes_rule
from defectwatch.units import printable


def answer_types(*, types: Sequence[tuple[str, int]], level: float) -> Answer:
    counts: Counter[str] = Counter()
    for name, count in types:
        counts[name] += count
    found = shares(counts, level)
    sentences = [f"Shares of {counts.total():,} defects, each with its {percent(level)} interval:"]
    for name, share in found.items():
        digits = digits_for(share.upper, share.upper - share.lower)
        mean, lower, upper = (percent(x, digits) for x in (share.mean, share.lower, share.upper))
        sentences.append(f"  {printable(name)}: {mean} ({lower} to {upper}), {share.count:,} seen")
    picture = Bars(
        "share of the defects",
        list(found),
        {"posterior": [share.mean for share in found.values()]},
        [(share.lower, share.upper) for share in found.values()],
    )
    return Answer({"model": "dirichlet", "level": level, "defect_types": found}, sentences, picture)


def answer_hypotheses(*, hypotheses: Sequence[tuple[str, float, float]]) -> Answer:
    priors = {name: prior for name, prior, _ in hypotheses}
    likelihoods = {name: likelihood for name, _, likelihood in hypotheses}
    if not 2 <= len(priors) == len(hypotheses):
        raise ValueError("give --hypothesis two or more times, each with a name of its own")
    after = bayes_rule(priors, likelihoods)
    even = dict.fromkeys(priors, 1.0)
    before, support = bayes_rule(priors, even), bayes_rule(even, likelihoods)
    names = sorted(after, key=lambda name: -after[name])
    sentences = ["Given the evidence, if exactly one of these is true:"]
    sentences += [
        f"  {printable(name)}: {chance(after[name])} (it was {chance(before[name])})"
        for name in names
    ]
    found = {
        name: {"prior": before[name], "likelihood": likelihoods[name], "posterior": after[name]}
        for name in names
    }
    series = {"prior": before, "likelihood": support, "posterior": after}
    bars = {label: [values[name] for name in names] for label, values in series.items()}
    record = {"model": "hypotheses", "hypotheses": found}
    return Answer(record, sentences, Bars("probability", names, bars))
