from contextlib import closing
from pathlib import Path

import click

from stream.cli import options


@click.command("serve")
@options.config
@options.port
@click.option(
    "--host",
    default="127.0.0.1",
    envvar="DEFECTWATCH_HOST",
    show_default=True,
    help="Address to listen on. Any but loopback needs DEFECTWATCH_TOKEN.",
)
@options.kafka
@options.redis
@options.database
@options.archive
@options.deployment
@click.option(
    "--accept-loss",
    is_flag=True,
    help="Go on although Kafka no longer holds some uncounted events.",
)
def command(
    config: Path | None,
    port: int,
    host: str,
    kafka: str | None,
    redis: str | None,
    database: Path,
    archive: str | None,
    deployment: str | None,
    accept_loss: bool,
) -> None:
    """Run the service.

    With --kafka and --redis it is one worker of a deployment. Without them it takes events over
    HTTP and keeps its state in one file.
    """
    if bool(kafka) != bool(redis):
        raise click.UsageError("--kafka and --redis go together")

    from defectwatch.settings.load import load_settings
    from state.archive.opening import archive_of
    from state.opening import open_store
    from stream import wiring
    from stream.cli.logs import start_logging
    from stream.service import Service
    from stream.web.guard import tokens_from_environment
    from stream.web.server import bind
    from stream.worker import Worker

    start_logging()
    settings = load_settings(config, deployment)
    tokens = tokens_from_environment()
    with (
        bind(host, port, tokens) as listener,
        closing(open_store(redis, database, settings.service.deployment)) as store,
        closing(
            archive_of(archive, database, redis, settings.service, anew=not store.settings())
        ) as opened,
    ):
        worker = Worker(settings, store, archive=opened)
        if kafka:
            cluster = wiring.connect_kafka(worker, kafka)
            inputs = wiring.from_topics(worker, cluster, accept_loss)
            outputs = wiring.to_topics(worker, cluster)
        else:
            inputs, outputs = wiring.from_http(worker), wiring.to_store(worker)
        Service(worker, inputs, outputs).run(listener, tokens)
