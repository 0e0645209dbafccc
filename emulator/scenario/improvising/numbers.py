"""Plausible numbers for a JSON Schema. The caller checks whether they fit."""

import math
from collections.abc import Iterator
from fractions import Fraction
from random import Random

from emulator.base.wire import Json


def numbers(schema: Json, dice: Random, variety: int, *, whole: bool) -> Iterator[float]:
    """Small, positive and round ones first."""
    lows = [Fraction(str(schema[k])) for k in ("minimum", "exclusiveMinimum") if k in schema]
    highs = [Fraction(str(schema[k])) for k in ("maximum", "exclusiveMaximum") if k in schema]
    if "multipleOf" in schema:
        step = Fraction(str(schema["multipleOf"]))
        steps = [Fraction(step.numerator), step]
    else:
        steps = [Fraction(1, 10**digits) for digits in range(12)]
    for step in steps[:1] if whole else steps:
        first = math.ceil(max(lows) / step) if lows else -math.inf
        last = math.floor(min(highs) / step) if highs else math.inf
        start = int(max(first, min(1, last - variety + 1)))
        for count in dice.sample(range(start, start + variety), variety):
            if count <= last:
                value = count * step
                yield int(value) if value.denominator == 1 else float(value)
    yield math.ceil(max(lows, default=0))  # The validator then names the bound that it breaks.
