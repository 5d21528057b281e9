"""Streams a plan's problems through the engines of all ranks, and grades beside them.

It works in ticks. In each, every rank's `Station` reports to the first rank's `Dispatcher`, and gets orders back. The
engines sample on meanwhile, so none waits for another, and each takes the next problem when it has room.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from data_gen.errors import InputError
from physics_r1.model.prompts import PromptBuilder
from physics_r1.rollouts.dispatcher import Dispatcher, Usage
from physics_r1.rollouts.station import Orders, Report, Station
from physics_r1.rollouts.tasks import Asking, Plan
from physics_r1.runtime.channel import Channel
from physics_r1.runtime.errors import RunError, Stopped
from physics_r1.runtime.outputs import file_errors
from physics_r1.runtime.signals import StopRequest
from physics_r1.sampling.protocol import Sampler, Weights

_TICK_ALONE, _TICK = 0.02, 0.1  # Seconds.
_CLOSING_SECONDS = 30


class Driver:
    """All ranks make each call together. A failure or a stop on one is raised on all."""

    def __init__(
        self,
        sampler: Sampler,
        builder: PromptBuilder,
        channel: Channel,
        stop: StopRequest | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.sampler, self.channel = sampler, channel
        self.on_tick: Callable[[], None] = lambda: None
        self._stop = stop or StopRequest()
        self._askings: dict[str, Asking] = {}
        self._station = Station(sampler, builder, self._askings, clock)
        self._dispatcher = Dispatcher(sampler, self._askings)
        self._messenger = ThreadPoolExecutor(1) if channel.count > 1 and not sampler.repeats else None
        self._background: Future[Exception | None] | None = None
        self._leaving = False

    def publish(self, weights: Weights, version: int) -> None:
        self.pause()
        self.sampler.publish(weights, version)
        self._dispatcher.version = version

    def run(self, plan: Plan, asking: Asking) -> None:
        """Until the plan is done. Servers go on with the tasks that it has not stopped, and other engines with none."""
        self.pause()
        self._raise(self._drive(plan, asking, until_done=True))

    def start(self, plan: Plan, asking: Asking) -> None:
        """Keep servers supplied from a thread, until the next call. That call raises what has gone wrong."""
        self.pause()
        result: Future[Exception | None] = Future()
        self._background = result

        def drive() -> None:
            try:
                result.set_result(self._drive(plan, asking, until_done=False))
            except BaseException as error:
                result.set_exception(error)

        # A daemon, as a rank that fails alone must be able to exit while this waits for the others.
        threading.Thread(target=drive, daemon=True).start()

    def pause(self) -> None:
        if background := self._background:
            self._background, self._leaving = None, True
            try:
                self._raise(background.result())
            finally:
                self._leaving = False

    def usage(self, asking: str) -> Usage:
        """Since it was last asked for. Only the first rank knows it."""
        return self._dispatcher.usage.pop(asking, Usage())

    def close(self) -> None:
        self._leaving = True
        try:
            if self._background:
                self._background.exception(_CLOSING_SECONDS)
        except TimeoutError:
            return  # Another rank is gone, and the thread still has the sampler.
        self._station.clear()
        if self._messenger:
            self._messenger.shutdown(wait=False)
        self.sampler.close()

    def _raise(self, failure: Exception | None) -> None:
        if failure:
            raise self.channel.on_all(failure)

    def _drive(self, plan: Plan, asking: Asking, until_done: bool) -> Exception | None:
        station, tick = self._station, _TICK if self.channel.count > 1 or self.sampler.remote else _TICK_ALONE
        self._askings[asking.name] = asking
        if not self.channel.rank:
            self._dispatcher.adopt(plan, asking.name)
        station.resume()
        answer = partial(self._answer, plan, asking.name, until_done)
        while True:
            if self._messenger:
                coming = self._messenger.submit(self.channel.ask, self._report(), answer)
                station.advance(tick, coming.done)
                orders = coming.result()
            else:
                orders = self.channel.ask(self._report(), answer)
            station.follow(orders)
            if orders.last:
                break
            if not self._messenger:
                station.advance(tick)
            self.on_tick()
        failure = orders.failure or self.channel.ask(station.report(), partial(self._conclude, asking.name))
        if failure or not self.sampler.remote:
            station.clear()
            self._dispatcher.clear()
        return failure

    def _report(self) -> Report:
        report = self._station.report()
        report.leaving = self._leaving
        if self._stop.signal:  # It comes first, as a signal to the whole job ends the servers too.
            report.failure = Stopped(self._stop.signal)
        return report

    def _answer(self, plan: Plan, asking: str, until_done: bool, reports: list[Report]) -> list[Orders]:
        failure = self._conclude(asking, reports)[0]
        try:
            if not failure:
                with file_errors():
                    return self._dispatcher.orders(reports, plan, asking, until_done)
        except (InputError, RunError) as error:
            failure = error
        return [Orders(last=True, failure=failure)] * len(reports)

    def _conclude(self, asking: str, reports: list[Report]) -> list[Exception | None]:
        failures = sorted((each.failure for each in reports if each.failure), key=lambda it: type(it) is not Stopped)
        if not failures:
            self._dispatcher.absorb(reports, asking)
        return [failures[0] if failures else None] * len(reports)
