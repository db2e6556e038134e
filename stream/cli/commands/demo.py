import click

from stream.cli import options


@click.command("demo")
@options.port
@click.option("--seed", type=click.IntRange(0), default=0, help="Picks the plant's random events.")
@options.as_json
def command(port: int, seed: int, as_json: bool) -> None:
    """Watch a simulated plant, with a fault about to happen. Nothing is saved."""
    click.echo("Starting the demo. The first start compiles for some seconds.", err=True)

    from stream.cli.demo import run_demo

    run_demo(port, seed, as_json)
