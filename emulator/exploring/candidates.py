"""The plans to try, the likeliest to find a bug first.

A correct client survives any number of survivable choices, so the first runs make many at once.
Shrinking later says which of them mattered.
"""

import itertools
import random
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from emulator.exploring.coverage import Coverage
from emulator.exploring.plans import (
    CUTS,
    FATAL,
    LATE_SENDS,
    LOSSES,
    MODEL_FAILURES,
    QUIRKS,
    REFUSALS,
    SHAPES,
    SHUFFLE,
    Choice,
    Plan,
)
from emulator.exploring.runs import PointMet, Trace

Choices = list[Choice]

_PRIMARY = "primary"
_ALL_QUIRKS = [Choice(kind) for kind in QUIRKS]
_SLOW_MODELS = Choice("slow", "model")
# A large team must leave runs for the later stages, which try the rest point by point.
_CHILDREN_SINGLED_OUT, _ROUTES_SINGLED_OUT = 3, 8
_RUNS_OF_DROPS, _DROPS_IN_A_RUN = 3, 3
# A client needs real time to get over these: the SDK's back-off, or a timeout of its own.
_COSTLY = {"dropped", "stall", "long_turn"}
# Kinds that a client most likely handles in one place.
_FAMILY = {kind: kinds for kinds in (REFUSALS, LOSSES, CUTS, MODEL_FAILURES) for kind in kinds}
_REPEATS_BEFORE_GIVING_UP = 200


class Candidates:
    def __init__(self, plain: Trace, coverage: Coverage, allowed: Collection[str]) -> None:
        self._plain, self._coverage, self._allowed = plain, coverage, allowed
        self._dice = random.Random(0)
        self._threads = list(dict.fromkeys(each.thread for each in self._at("model")))
        self._children = [each for each in self._threads if each.partition("+")[0] != _PRIMARY]
        self._streamed = list(dict.fromkeys(each.thread for each in self._at("connect")))

    def __iter__(self) -> Iterator[Plan]:
        seen, repeats = {Plan()}, 0
        for choices in self._in_order():
            if (plan := self._permitted(choices)) not in seen:
                seen.add(plan)
                repeats = 0
                yield plan
            elif (repeats := repeats + 1) > _REPEATS_BEFORE_GIVING_UP:
                return

    def _in_order(self) -> Iterator[Choices]:
        blankets = list(self._blankets())
        yield _ALL_QUIRKS
        yield from blankets
        yield self._cut_early("eof") + _ALL_QUIRKS  # Many quirks matter only after a cut.
        yield from ([Choice(shape, "turn")] for shape in SHAPES if self._can_happen(shape))
        yield from self._fatal()
        # Together they can cancel out: a status that lags gives the history time to catch up.
        for quirk in ("history_lag", "status_lag"):
            yield [Choice(quirk), _SLOW_MODELS]
        yield [Choice("history_lag"), Choice("stale_idle")]
        if self._can_happen("run_fails"):  # In the company of its silent twin, it never shows.
            yield [Choice("paused_runs"), Choice("workflow_run_open"), _SLOW_MODELS]
        yield from self._late_routes()
        yield from self._dropped()
        for blanket in blankets:
            if not any(choice.kind in ("429", "529", "lag", "long_turn") for choice in blanket):
                yield blanket + _ALL_QUIRKS
        while True:
            yield self._single()
            yield self._single()
            yield self._mixture()

    def _permitted(self, choices: Iterable[Choice]) -> Plan:
        return Plan.of(choice for choice in choices if choice.kind in self._allowed)

    def _blankets(self) -> Iterator[Choices]:
        children = self._children[:_CHILDREN_SINGLED_OUT]
        yield [Choice("500", "request")]
        yield [_SLOW_MODELS, Choice("slow", "start")]
        yield [Choice("lost_reply", "request")]
        yield [Choice("retried", "model")]
        yield [Choice("at_once", "start")]
        yield self._cut_early("eof")
        yield [Choice("reset", each.name) for each in self._at("event") if each.is_critical]
        yield self._cut_twice("error")
        yield self._reconnect_late()
        yield from ([Choice("slow", f"model/{child}")] for child in children)
        yield [Choice("429", "request")]
        # A long turn shows that the client has no timer, which spares the stall its own wait.
        yield self._long_turn() if self._plain.has_patient_stream else []
        yield self._cut_early("stall")
        yield self._cut_again_while_running()
        yield [Choice("eof", f"connect/{thread}/1") for thread in self._streamed]
        yield [Choice("lag", f"event/{each}") for each in self._streamed if each in self._children]
        yield [Choice("lag", f"event/{_PRIMARY}")] if _PRIMARY in self._streamed else []
        yield [Choice("529", "request")]

    def _cut_early(self, kind: str) -> Choices:
        """Each stream after its first event, so that the rest of that burst is missed."""
        firsts = (self._at("event", thread)[:1] for thread in self._streamed)
        return [Choice(kind, each.name) for first in firsts for each in first]

    def _reconnect_late(self) -> Choices:
        """Each stream is cut early, and all that can happen does before it is open again."""
        late = [
            Choice("late", f"request/{each.topic}/{each.thread}/2")
            for each in self._at("request")
            if each.topic.endswith(".stream") and each.thread
        ]
        return [*self._cut_early("eof"), *late, _SLOW_MODELS] if late else []

    def _cut_twice(self, kind: str) -> Choices:
        """Each stream halfway, and its next connection before its first event."""
        choices = []
        for thread in self._streamed:
            if events := self._at("event", thread):
                choices.append(Choice(kind, events[len(events) // 2].name))
                choices.append(Choice(kind, f"connect/{thread}/2"))
        return choices

    def _cut_again_while_running(self) -> Choices:
        """A client notices a second cut only if the history has not told it the end by then."""
        again = [Choice("reset", f"connect/{thread}/2") for thread in self._streamed]
        return [*self._cut_early("reset"), *again, _SLOW_MODELS] if again else []

    def _late_routes(self) -> Iterator[Choices]:
        """The session moves on between the request before and this one."""
        stream = Choice("late", "request/sessions.events.stream")
        if _PRIMARY in self._streamed:
            yield [*self._cut_early("eof"), stream, _SLOW_MODELS, Choice("at_once", "start")]
        requests = [each for each in self._at("request") if each.topic != "sessions.create"]
        routes = dict.fromkeys(each.topic for each in requests if each.topic.startswith("sessions"))
        for route in itertools.islice(routes, _ROUTES_SINGLED_OUT):
            yield [Choice("late", f"request/{route}"), _SLOW_MODELS]

    def _dropped(self) -> Iterator[Choices]:
        """A few at a time, since the SDK's waits add up, and a client may have a deadline."""
        firsts = _first_of_each(self._at("request"))
        for start in range(_RUNS_OF_DROPS):
            chosen = firsts[start::_RUNS_OF_DROPS][:_DROPS_IN_A_RUN]
            yield [Choice("dropped", each.name) for each in chosen]

    def _fatal(self) -> Iterator[Choices]:
        threads = [_PRIMARY, *self._children[:_CHILDREN_SINGLED_OUT]]
        for turn, kind in enumerate(MODEL_FAILURES):
            for index, thread in enumerate(threads):
                requests = [each for each in self._offering(kind, thread) if each.topic == "work"]
                if requests:
                    # At the first request nothing has been said, and at the last nearly all.
                    failure = Choice(kind, requests[-((turn + index) % 2)].name)
                    yield [failure, *self._slow_but_for(thread)] if turn % 2 == 0 else [failure]
        for thread in threads:
            for each in self._offering("exhausted", thread):
                if each.topic == "after_report":
                    yield [Choice("exhausted", each.name)]
                    break
        # The coordinator fails while its children work, or while their calls are being answered.
        critical = [each for each in self._offering("terminal", _PRIMARY) if each.is_critical]
        for each in critical[:2]:
            yield [Choice("exhausted", each.name), *self._slow_but_for(_PRIMARY)]
            yield [Choice("terminal", each.name), Choice("slow", each.name), LATE_SENDS]
        yield from self._fatal_on_a_bad_day(threads)
        yield from (
            [Choice("run_fails", each.name)] for each in _first_of_each(self._at("workflow"))
        )
        yield self._long_turn()
        reachable = (c for c in self._coverage.reached_by if c.kind == "child_ends")
        points = [self._coverage.points[choice.place] for choice in reachable]
        for each in _first_of_each(points) if "child_ends" in self._allowed else ():
            yield self._reaching(Choice("child_ends", each.name))

    def _long_turn(self) -> Choices:
        return [Choice("long_turn", e.name) for e in self._offering("long_turn", _PRIMARY)[:1]]

    def _fatal_on_a_bad_day(self, threads: list[str]) -> Iterator[Choices]:
        """A failure shows only in the history, or its cleanup meets a 500 or a stale status."""
        for thread, kind in zip(threads, ("terminal", "exhausted"), strict=False):
            for each in self._offering(kind, thread)[:1]:
                yield [Choice(kind, each.name), *self._cut_early("eof")]
                yield [Choice("exhausted", each.name), Choice("500", "request")]
            for each in [e for e in self._offering("exhausted", thread) if e.topic == "work"][-1:]:
                stale = Choice("status_lag")
                yield [Choice("exhausted", each.name), *self._slow_but_for(thread), stale]

    def _slow_but_for(self, thread: str) -> Choices:
        return [Choice("slow", f"model/{other}") for other in self._threads if other != thread]

    def _single(self) -> Choices:
        """The choice that is least like any that has been tried, those at calls first."""
        coverage = self._coverage
        tried = [each for each in coverage.tried if each.place in coverage.points]
        kinds = Counter(each.kind for each in tried)
        at_point = Counter((_family(each), each.place) for each in tried)
        on_topic = Counter((_family(each), coverage.points[each.place].topic) for each in tried)

        def likeness(choice: Choice) -> tuple[float, ...]:
            met, family = coverage.points[choice.place], _family(choice)
            return (
                at_point[family, choice.place],
                bool(coverage.reached_by[choice].kinds & _COSTLY),
                not met.is_critical,
                on_topic[family, met.topic],
                kinds[choice.kind] * (5 if choice.kind in _COSTLY else 1),
                self._dice.random(),
            )

        untried = [
            choice
            for choice in coverage.reached_by
            if choice.kind in self._allowed
            and choice.kind != "long_turn"  # One is enough to meet any deadline.
            and choice not in coverage.tried
            and choice not in coverage.planned
        ]
        if not untried:
            return []
        coverage.planned.add(choice := min(untried, key=likeness))
        return self._reaching(choice)

    def _reaching(self, choice: Choice) -> Choices:
        """Some points, such as a reconnect, exist only after other choices."""
        return [choice, *self._coverage.reached_by[choice].choices]

    def _mixture(self) -> Choices:
        dice, choices = self._dice, []
        points = list(self._plain.points.values())
        for each in dice.sample(points, min(len(points), dice.randint(2, 5))):
            if kinds := [kind for kind in each.kinds if kind not in (*FATAL, *_COSTLY)]:
                choices.append(Choice(dice.choice(kinds), each.name))
        fatal = [Choice(k, each.name) for each in points for k in each.kinds if k in FATAL]
        fatal = [choice for choice in fatal if choice.kind not in _COSTLY]
        if fatal and dice.random() < 0.3:
            choices.insert(0, dice.choice(fatal))
        choices += [Choice("slow", f"model/{t}") for t in self._threads if dice.random() < 0.35]
        choices += [quirk for quirk in _ALL_QUIRKS if dice.random() < 0.5]
        return [*choices, Choice(SHUFFLE, str(dice.randint(1, 999)))]

    def _can_happen(self, kind: str) -> bool:
        return any(kind in each.kinds for each in self._plain.points.values())

    def _at(self, area: str, thread: str | None = None) -> list[PointMet]:
        points = self._plain.points.values()
        return [each for each in points if each.area == area and thread in (None, each.thread)]

    def _offering(self, kind: str, thread: str) -> list[PointMet]:
        points = self._at("model", thread) if kind in self._allowed else []
        return [each for each in points if kind in each.kinds]


def _first_of_each(points: list[PointMet]) -> list[PointMet]:
    """One for each route, and for answers apart from other sends."""
    first: dict[tuple[str, bool], PointMet] = {}
    for each in points:
        first.setdefault((each.topic, each.is_critical), each)
    return list(first.values())


def _family(choice: Choice) -> object:
    return _FAMILY.get(choice.kind, choice.kind)
