"""Runs blocking work as Faust agents, and stops them without dropping anything.

Agents are fed whole batches through channels rather than by Faust's own topics. That is over twenty
times as fast, and Faust would commit past an event whose agent had raised.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import faust
import mode
from faust.app.base import BootStrategy

from stream.health import Health

# Faust's classes log their own starts and stops, by default under the name of our module.
_FAUST_LOG = logging.getLogger("faust")


class Feed(NamedTuple):
    """What gives an agent its items, on a thread of its own."""

    wait: Callable[[], Any | None]  # the next item, or None if there was none for about a second
    close: Callable[[], None] = lambda: None  # called once its last item is done with
    reads_ahead: bool = False  # whether to wait for the next while the agent is busy with the last


class _WithoutKafka(BootStrategy):
    enable_kafka = False
    enable_web = False
    enable_sensors = False


class _App(faust.App):
    BootStrategy = _WithoutKafka
    logger = _FAUST_LOG

    async def on_first_start(self) -> None:
        """Faust would make a data folder here, for tables that we do not have."""


class Runner:
    """To be made inside the event loop. An error that an agent or a feed raises stops them all."""

    def __init__(self, name: str, health: Health) -> None:
        self._app = _App(name, loop=asyncio.get_running_loop(), worker_redirect_stdouts=False)
        self._health = health
        self._failures: list[Exception] = []
        self._feeds_closed: list[asyncio.Event] = []

    def agent(self, name: str, work: Callable[[Any], None], *fed_by: Feed) -> None:
        """An agent that does `work` on one item at a time. Its feeds take turns."""
        channel: Any = self._app.channel(maxsize=1)
        thread, busy = ThreadPoolExecutor(1, name), asyncio.Lock()

        @self._app.agent(channel, name=name, supervisor_strategy=mode.CrashingSupervisor)
        async def agent(items: Any) -> None:
            async for item in items:
                await self._in_thread(thread, work, item.pop())
                busy.release()

        for feed in fed_by:
            self._add_feed(feed, ThreadPoolExecutor(1, f"{name}-feed"), channel, busy)

    def timer(self, interval_s: float, close: Callable[[], None] = lambda: None) -> Feed:
        """A feed of one item at once, and then one in each interval."""
        due_s = 0.0

        def wait() -> bool | None:
            nonlocal due_s
            is_stopping = self._health.stopping.wait(due_s - time.monotonic())
            due_s = time.monotonic() + interval_s
            return None if is_stopping else True

        return Feed(wait, close)

    def _add_feed(
        self, feed: Feed, thread: ThreadPoolExecutor, channel: Any, busy: asyncio.Lock
    ) -> None:
        self._feeds_closed.append(closed := asyncio.Event())

        async def until_idle() -> None:
            async with busy:
                pass

        async def run() -> None:
            while not self._health.stopping.is_set():
                # In a list that the agent empties, so that a large batch is freed once it is done.
                item = [await self._in_thread(thread, feed.wait)]
                if item[0] is not None:
                    await busy.acquire()
                    await channel.put(item)
                    if not feed.reads_ahead:
                        await until_idle()
            await until_idle()
            await self._in_thread(thread, feed.close)
            closed.set()

        @self._app.service
        class Feeder(mode.Service):
            logger = _FAUST_LOG

            @mode.Service.task
            async def feed(_) -> None:
                await run()

    async def _in_thread(
        self, thread: ThreadPoolExecutor, work: Callable[..., Any], *arguments: Any
    ) -> Any:
        try:
            return await asyncio.get_running_loop().run_in_executor(thread, work, *arguments)
        except Exception as error:
            self._failures.append(error)
            self._health.stopping.set()
            return None

    async def run(self, until: Callable[[], Awaitable[None]]) -> None:
        """Run until `until` returns, then let each agent finish what it holds."""
        await self._app.start()
        self._app.flow_control.resume()
        try:
            await until()
        finally:
            # Stopping the app discards what is on its channels, so drain them first.
            self._health.stopping.set()
            for closed in self._feeds_closed:
                await closed.wait()
            await self._app.stop()
        if self._failures:
            raise self._failures[0]
