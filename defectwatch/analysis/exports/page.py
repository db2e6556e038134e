"""A report as one HTML file to print and to file away. It has no script, and loads nothing."""

from html import escape

from defectwatch.analysis.exports.sections import EMPTY, Section, facts_of, sections_of
from defectwatch.analysis.reporting.document import Report

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_STYLE = """
@page { size: landscape; margin: 15mm;
  @bottom-right { content: counter(page) " / " counter(pages); font: 9pt sans-serif } }
body { font: 10pt/1.4 system-ui, sans-serif; color: #111; background: #fff;
  max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
@media print { body { margin: 0; padding: 0; max-width: none } }
h1 { font-size: 16pt }
h2 { font-size: 12pt; margin: 1.6em 0 .4em; break-after: avoid }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1em 1.5em }
dt { color: #555 }
dd { margin: 0; overflow-wrap: anywhere }
table { border-collapse: collapse }
tr, .sign { break-inside: avoid }
th, td { padding: .2em .7em; border-bottom: 1px solid #ccc; text-align: right; white-space: nowrap;
  font-variant-numeric: tabular-nums }
th { border-color: #111 }
.name { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 6em;
  unicode-bidi: isolate }
.bar { width: 12em }
.bar div { border-top: .8em solid #4a6785 }
.note { border-left: 3px solid #b45309; padding-left: .6em }
.sign { display: flex; gap: 3em; margin-top: 4em }
.sign span { flex: 1; border-top: 1px solid #111; color: #555 }
"""
_METHOD = {
    "Rate": "Defects divided by the items, or the exposure, that they were found in. "
    "Items and exposure are never added together. Repeated events are counted once.",
    "95% interval": "For the rate of the process that made them. It is wider on a line whose lots "
    "differ by more than chance explains.",
    "Change": "The rate, less that of the period before; or for a row of a day, week or month, "
    "less that of the one before it. pt is percentage points.",
    "Usual, excess": "The defects to be expected at each line's rate, for each product, in the 28 "
    "days before the period; and the defects beyond those. A new product is held against its "
    "line, and a new line against the period itself.",
    "Days": "A shift belongs, whole, to the day on which it begins.",
}


def as_html(report: Report) -> str:
    sections = sections_of(report)
    if report.by and report.rows:  # on paper, the long table goes last
        sections.append(sections.pop(0))
    title = escape(f"Defect report: {facts_of(report)['Period']}")
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n<h1>{title}</h1>",
        _terms(facts_of(report)),
        *(f'<p class="note">{escape(note)}</p>' for note in report.notes),
        *([] if report.rows else [f"<p>{EMPTY}</p>"]),
        *map(_table, sections),
        f"<h2>How to read this</h2>\n{_terms(_METHOD)}",
        '<p class="sign"><span>Reviewed by</span><span>Date</span><span>Signature</span></p>',
        "</html>\n",
    ]
    return "\n".join(parts)


def _terms(terms: dict[str, str]) -> str:
    pairs = (f"<dt>{term}</dt><dd>{escape(text)}</dd>" for term, text in terms.items())
    return f"<dl>{''.join(pairs)}</dl>"


def _table(section: Section) -> str:
    kinds = [' class="name"'] * section.names + [""] * (len(section.headings) - section.names)
    head = "".join(
        f'<th scope="col"{kind}>{escape(text)}</th>'
        for kind, text in zip(kinds, section.headings, strict=True)
    )
    rows = [
        "".join(f"<td{kind}>{escape(text)}</td>" for kind, text in zip(kinds, cells, strict=True))
        for cells in section.cells
    ]
    for at, share in enumerate(section.bars):
        rows[at] += f'<td class="bar"><div style="width: {share:.1%}"></div></td>'
    body = "".join(f"<tr>{row}</tr>\n" for row in rows)
    return (
        f"<h2>{escape(section.title)}</h2>\n"
        f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>"
    )
