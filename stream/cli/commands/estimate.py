"""`defectwatch estimate`: what a few counts say, with no service and no settings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from defectwatch.errors import DefectwatchError
from stream.cli import options
from stream.cli.parameters import count, level, number, prior, rate, size

if TYPE_CHECKING:
    from defectwatch.analysis.answer import Answer

_ABOUT_A_NUMBER = {"prior", "level", "kind", "limit"}
_ABOUT_COUNTS = _ABOUT_A_NUMBER | {"next_size", "versus"}
# For each kind of question: the options it needs, and the others that it takes.
_QUESTIONS: dict[str, tuple[tuple[str, ...], set[str]]] = {
    "fraction": (("defective", "inspected"), _ABOUT_COUNTS | {"false_reject_rate", "escape_rate"}),
    "rate": (("defects", "exposure"), _ABOUT_COUNTS | {"false_calls"}),
    "measurement": (("measured", "error"), _ABOUT_A_NUMBER),
    "types": (("types",), {"level"}),
    "hypotheses": (("hypotheses",), set()),
}
_PICTURE_FORMATS = (".png", ".svg", ".pdf")


@click.command()
@click.option("--defective", type=count, metavar="K", help="Items that failed.")
@click.option("--inspected", type=count, metavar="N", help="Items inspected.")
@click.option("--defects", type=count, metavar="K", help="Defects counted.")
@click.option("--exposure", type=size, metavar="T", help="Hours, metres or boards they were in.")
@click.option("--limit", type=rate, metavar="RATE", help="The highest acceptable rate.")
@click.option("--level", type=level, metavar="P", help="Of the interval.  [default: 95%]")
@click.option(
    "--interval",
    "kind",
    type=click.Choice(["central", "shortest", "upper"], case_sensitive=False),
    help="Equal tails, the narrowest, or an upper bound.  [default: central]",
)
@click.option(
    "--prior",
    type=prior,
    metavar="PRIOR",
    help="What you knew before: mean=1%,sd=0.5% or mode=1%,sd=0.5% or "
    "lower=20ppm,upper=400ppm,level=90% or a=2,b=200 or flat; with --false-calls also "
    "approximate.  [default: reference]",
)
@click.option("--next", "next_size", type=size, metavar="N", help="Predict this much more.")
@click.option("--versus", type=(count, size), metavar="K N", help="Compare with other counts.")
@click.option(
    "--false-reject-rate", type=rate, metavar="RATE", help="Of good items, how many fail."
)
@click.option("--escape-rate", type=rate, metavar="RATE", help="Of bad items, how many pass.")
@click.option(
    "--false-calls", type=prior, metavar="PRIOR", help="Per unit of exposure: mean=0.5,sd=0.1."
)
@click.option(
    "--type",
    "types",
    type=(str, count),
    multiple=True,
    metavar="NAME K",
    help="Defects of one type. Repeat it.",
)
@click.option("--measured", type=number, multiple=True, metavar="X", help="A reading. Repeat it.")
@click.option("--error", type=number, metavar="SD", help="The gauge's standard deviation.")
@click.option(
    "--hypothesis",
    "hypotheses",
    type=(str, rate, rate),
    multiple=True,
    metavar="NAME PRIOR LIKELIHOOD",
    help="A possible cause, and how probable the evidence is under it. Repeat it.",
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw prior, likelihood and posterior (.png, .svg or .pdf).",
)
@options.as_json
def command(as_json: bool, plot: Path | None, **typed: Any) -> None:
    """Estimate a defect rate from counts that you type.

    Write rates as 0.002, 0.2% or 2000ppm. For example:

    \b
      defectwatch estimate --defective 3 --inspected 200 --limit 2%
      defectwatch estimate --defects 15 --exposure 400 --next 100
      defectwatch estimate --type bridge 12 --type void 3
      defectwatch estimate --measured 23 --error 1 --prior mean=20,sd=3
      defectwatch estimate --hypothesis tool 20% 0.9 --hypothesis batch 80% 0.1
    """
    given = {name: value for name, value in typed.items() if value not in (None, ())}
    question = _kind_of_question(given)
    if plot and plot.suffix.lower() not in _PICTURE_FORMATS:
        raise click.UsageError("--plot needs a file name that ends in .png, .svg or .pdf")
    try:
        answer = _answer(question, given)
    except ValueError as error:
        raise DefectwatchError(str(error)) from error
    if plot:
        from defectwatch.analysis.plot import save_plot

        try:
            save_plot(answer, plot)
        except OSError as error:
            raise DefectwatchError(f"cannot write {plot}: {error.strerror}") from error
    if as_json:
        import msgspec

        click.echo(msgspec.json.encode(answer.record).decode())
    else:
        click.echo("\n".join(answer.sentences))


def _kind_of_question(given: dict[str, Any]) -> str:
    flag = {param.name: param.opts[0] for param in command.params}
    asked = [kind for kind, (needed, _) in _QUESTIONS.items() if given.keys() & needed]
    if len(asked) != 1:
        forms = (" with ".join(flag[name] for name in needed) for needed, _ in _QUESTIONS.values())
        raise click.UsageError(f"give exactly one of: {'; '.join(forms)}")
    needed, allowed = _QUESTIONS[asked[0]]
    present = next(flag[name] for name in needed if name in given)
    if missing := [name for name in needed if name not in given]:
        raise click.UsageError(f"{present} needs {flag[missing[0]]}")
    if extra := sorted(given.keys() - allowed - set(needed)):
        raise click.UsageError(f"{flag[extra[0]]} does not go with {present}")
    return asked[0]


def _answer(question: str, given: dict[str, Any]) -> "Answer":
    from defectwatch.analysis.alternatives import answer_hypotheses, answer_types
    from defectwatch.analysis.counts import Question, answer_counts
    from defectwatch.analysis.measurement import answer_measurement

    if question == "hypotheses":
        return answer_hypotheses(**given)
    given = {"level": 0.95} | given
    if question == "types":
        return answer_types(**given)
    given = {"kind": "central"} | given
    if question == "measurement":
        return answer_measurement(**given)
    found, out_of = (given.pop(name) for name in _QUESTIONS[question][0])
    is_fraction = question == "fraction"
    return answer_counts(
        Question(model="beta" if is_fraction else "gamma", count=found, size=out_of, **given)
    )
