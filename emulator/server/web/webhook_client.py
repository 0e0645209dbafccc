"""Sends a world's webhooks: in order for each endpoint, and without making anything else wait."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable

from emulator.world.services.webhooks import Delivery, Endpoint, Webhooks


class WebhookClient:
    def __init__(self, webhooks: Webhooks, run_to_rest: Callable[[], Awaitable[None]]) -> None:
        self._webhooks, self._run_to_rest = webhooks, run_to_rest
        self._queues: dict[Endpoint, deque[Delivery]] = {}
        self._tasks: dict[Endpoint, asyncio.Task[None]] = {}

    def take(self, deliveries: Iterable[Delivery]) -> None:
        for delivery in deliveries:
            endpoint = delivery.endpoint
            self._queues.setdefault(endpoint, deque()).append(delivery)
            if endpoint not in self._tasks:
                self._tasks[endpoint] = asyncio.create_task(self._drain(endpoint))

    def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _drain(self, endpoint: Endpoint) -> None:
        from emulator.server.web.webhook_request import attempt  # Most worlds never send one.

        queue = self._queues[endpoint]
        while queue:
            delivery = queue.popleft()
            status, error = await attempt(delivery)
            await self._run_to_rest()  # A retry counts from the present.
            self._webhooks.conclude(delivery, status, error)
            await self._run_to_rest()
        del self._tasks[endpoint]
