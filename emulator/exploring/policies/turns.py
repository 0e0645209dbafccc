"""The shapes that improvised turns take, and which workflow runs fail."""

from emulator.engine.features.workflow_runs import RunFails
from emulator.engine.manner import TurnShapes
from emulator.exploring.policies.points import Points, nth, word

_SHAPES = {
    "many_rounds": "had a dozen rounds of tools",
    "auto_approval": "asked for an approval under the policy auto",
    "several_blocks": "said its answer in several blocks",
}
_MOMENTS = {"call": "while a call of its waited", "phase_end": "at the end of a phase"}


class TurnChoices:
    points = (TurnShapes, RunFails)

    def __init__(self, points: Points, *, is_audit: bool) -> None:
        self._points, self._is_audit = points, is_audit

    def answer(self, point: TurnShapes | RunFails) -> object:
        return self._shapes(point) if isinstance(point, TurnShapes) else self._run_error(point)

    def _shapes(self, point: TurnShapes) -> frozenset[str]:
        # An audit's plain run takes no shape, so that a missing approval is a finding like others.
        shapes = set[str](() if self._is_audit else point.usual)
        points, thread = self._points, point.thread
        unusual = [shape for shape in point.applicable if shape not in shapes]
        met = points.meet(["turn", points.label(thread)], unusual or [*shapes], thread, "turn")
        for shape in point.applicable:
            if chosen := points.choose(met, [shape]):
                chosen.story = f"the {nth(chosen)}turn of {points.title(thread)} {_SHAPES[shape]}"
                shapes.add(shape)
        return frozenset(shapes)

    def _run_error(self, point: RunFails) -> str | None:
        parts, points = ["workflow", word(point.run_name), point.moment], self._points
        is_call = point.moment == "call"
        met = points.meet(parts, ["run_fails"], point.thread, point.moment, is_critical=is_call)
        if not (chosen := points.choose(met)):
            return None
        chosen.story = f'the workflow run "{word(point.run_name)}" failed {_MOMENTS[point.moment]}'
        return "unknown_error"
