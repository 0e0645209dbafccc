"""Pages and cursors, for every list of the API.

A cursor holds a position rather than an offset, so it survives inserts and deletes, and a page
costs the same anywhere in a list.
"""

import base64
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.schema.common import Order, PageQuery

T = TypeVar("T")

BAD_CURSOR = "invalid page cursor"
_CURSOR = re.compile(r"(.+)\|(asc|desc)\|(next|prev)\|([0-9]{1,20})", re.DOTALL)


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    links: Json
    """`next_page` and `prev_page`, where there is one."""

    def view(self, view_item: Callable[[T], Json]) -> Json:
        return {"data": [view_item(item) for item in self.items], **self.links}


@dataclass(frozen=True)
class Listing(Generic[T]):
    name: str
    """Keeps this list's cursors from being used on another."""
    items: Sequence[T]
    """In ascending order of `position`."""
    position: Callable[[T], int]
    two_way: bool = False
    null_at_end: bool = False
    """Some lists end with `next_page: null`; the others leave the key out."""
    bad_cursor: str = BAD_CURSOR

    def page(
        self, query: PageQuery, order: Order = "desc", keep: Callable[[T], bool] = lambda _: True
    ) -> Page[T]:
        first, last = query.period()
        low = 0 if first is None else bisect_left(self.items, first, key=self.position)
        high = len(self.items) if last is None else self._after(last)

        def scan(start: int | None, ascending: bool, count: int) -> list[T]:
            indices: Iterable[int]
            if ascending:
                indices = range(low if start is None else max(low, self._after(start)), high)
            else:
                end = high if start is None else min(high, self._after(start - 1))
                indices = reversed(range(low, end))
            return list(islice(filter(keep, (self.items[i] for i in indices)), count))

        start, forward = self._read_cursor(query, order) if query.page else (None, True)
        ascending = order == "asc"
        items = scan(start, ascending == forward, query.limit)
        if not forward:
            items.reverse()

        links: Json = {"next_page": None} if self.null_at_end else {}
        if items and scan(end := self.position(items[-1]), ascending, 1):
            links["next_page"] = self._cursor(order, "next", end)
        if items and self.two_way and scan(end := self.position(items[0]), not ascending, 1):
            links["prev_page"] = self._cursor(order, "prev", end)
        return Page(items, links)

    def _after(self, position: int) -> int:
        return bisect_right(self.items, position, key=self.position)

    def _cursor(self, order: Order, direction: str, position: int) -> str:
        token = f"{self.name}|{order}|{direction}|{position}".encode()
        return "page_" + base64.urlsafe_b64encode(token).decode().rstrip("=")

    def _read_cursor(self, query: PageQuery, order: Order) -> tuple[int, bool]:
        prefix, _, token = (query.page or "").partition("_")
        try:
            cursor = _CURSOR.fullmatch(base64.urlsafe_b64decode(token + "==").decode())
        except ValueError:
            cursor = None
        if prefix != "page" or not cursor:
            raise ApiError(self.bad_cursor)
        if cursor[1] != self.name:
            raise ApiError("page token is not valid for this endpoint")
        if cursor[2] != order:
            raise ApiError("page token order does not match request")
        position, (first, last) = int(cursor[4]), query.period()
        excluded = (first is not None and position < first) or (
            last is not None and position > last
        )
        if self.two_way and excluded:
            raise ApiError("page token is outside the requested created_at range")
        return position, cursor[3] == "next"
