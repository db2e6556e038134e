"""Prints a report as tables, whose cells are never cut or wrapped."""

import click
from rich.cells import cell_len

from defectwatch.analysis.exports.sections import EMPTY, Section, facts_of, sections_of
from defectwatch.analysis.reporting.document import Report


def print_report(report: Report) -> None:
    facts = facts_of(report)
    title = f"{facts['Source']}: {facts['Period']} ({facts['Time zone']})"
    if before := facts.get("Period before"):
        title += f"\nThe period before: {before}"
    tables = list(map(_table, sections_of(report))) if report.rows else [EMPTY]
    click.echo("\n\n".join([title, *tables]))


def _table(section: Section) -> str:
    rows = [[heading.upper() for heading in section.headings], *section.cells]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    text = [click.style(section.title, bold=True)]
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            cell + gap if at < section.names else gap + cell
            for at, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        text.append("  ".join(cells))
    return "\n".join(text)
