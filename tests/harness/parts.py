"""Parts of the service, made in the test's own process."""

from stream.publish.sink import Sink
from stream.update.updater import Updater
from stream.worker import Worker


def updater_of(store, settings, sink=Sink, **options):
    return Updater(Worker(settings, store), sink(settings), **options)
