"""Tells how many rows did not count in the usual way, though they were not rejected."""

import click

from defectwatch.analysis import passed_over


class PassedOver(passed_over.PassedOver):
    def tell(self) -> None:
        """On standard error, so that `--json` gives only the records that programs know."""
        for note in self.notes():
            click.echo(note, err=True)
