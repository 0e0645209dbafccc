"""A policy with which a test makes one choice."""


class Once:
    """Answers the first point of one kind that the named thread meets with these fields."""

    def __init__(self, kind, name, answer, **fields):
        self.points, self._name, self._answers, self._fields = (kind,), name, [answer], fields

    def answer(self, point):
        is_meant = point.thread.name == self._name and self._fields.items() <= vars(point).items()
        return self._answers.pop() if is_meant and self._answers else None
