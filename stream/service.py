"""Assembles one worker from its inputs and outputs, and runs it until it is told to stop."""

import asyncio
import gc
import logging
import signal
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress

from defectwatch.engine.history import History
from defectwatch.engine.plant import Plant
from defectwatch.events import Messages
from defectwatch.input.reader import Reader
from defectwatch.settings.input import InputSettings
from stream.agents import Jobs, add_agents
from stream.notify.wiring import link_to, make_notifiers
from stream.runner import Runner
from stream.update.job import Announce, UpdateJob, log_record
from stream.update.shared_settings import refuse_misfits
from stream.update.updater import Updater
from stream.view import View
from stream.web.context import Context
from stream.web.guard import Tokens
from stream.web.server import make_app, serving
from stream.wiring import Inputs, Outputs
from stream.worker import Worker

_log = logging.getLogger(__name__)


class Service:
    def __init__(
        self, worker: Worker, inputs: Inputs, outputs: Outputs, announce: Announce = log_record
    ) -> None:
        self._worker = worker
        self._health = worker.health
        notifiers = make_notifiers(worker, has_backlog=inputs.watch is not None)
        refuse_misfits(worker.store, worker.settings)
        _compile()
        # The first write to the store, so a start that is refused above changes nothing.
        update = UpdateJob(worker, Updater(worker, outputs.sink), announce)
        self._jobs = Jobs(
            inputs.sources,
            update,
            notifiers,
            outputs.archiver,
            inputs.watch,
            outputs.publisher,
            outputs.audit,
            outputs.tallies,
        )
        self.context = Context(
            worker, View(worker.store), inputs.intake, outputs.sink.rejects_topic
        )

    def run(
        self,
        listener: socket.socket,
        tokens: Tokens | None,
        alongside: Callable[[], Coroutine[None, None, None]] | None = None,
    ) -> None:
        """Returns after SIGINT or SIGTERM, and raises whatever else stopped the worker."""
        link_to(self._jobs.notifiers, *listener.getsockname()[:2])
        # The collector would keep walking the libraries' objects, and each batch's messages.
        gc.freeze()
        gc.set_threshold(50_000, 20, 20)

        async def until_stopped() -> None:
            stop = asyncio.Event()
            loop = asyncio.get_running_loop()
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
            app = make_app(self.context, tokens, listener.getsockname()[0])
            async with serving(app, listener):
                _log.info("listening on %s", address(listener))
                extra = asyncio.create_task(alongside()) if alongside else None
                while not (stop.is_set() or self._health.stopping.is_set()):
                    with suppress(TimeoutError):
                        await asyncio.wait_for(stop.wait(), 0.5)
                    if extra and extra.done():
                        extra.result()
                _log.info("stopping")
                if extra:
                    extra.cancel()

        async def run_agents() -> None:
            runner = Runner(self._worker.settings.service.deployment, self._health)
            add_agents(runner, self._jobs)
            await runner.run(until_stopped)

        asyncio.run(run_agents())
        _log.info("stopped after %s events", f"{self._worker.metrics.event_count:,}")


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def _compile() -> None:
    """Count made-up events, so that the first real ones wait for neither Numba nor Arrow."""
    event = b'{"line": "a", "result": "pass", "id": "a", "ts": "2027-01-02T08:00:00Z"}'
    plant = Plant(history=History())
    plant.apply(Reader(InputSettings()).read(Messages(values=[event] * 100)).events, 0.0)
    plant.estimates()
