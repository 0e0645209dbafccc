"""Everything that depends on the model, as one table."""

import re
from dataclasses import dataclass
from functools import partial

DEFAULT_MODEL = "claude-opus-5-5"


@dataclass(frozen=True, slots=True)
class Model:
    price: tuple[float, float]
    """US dollars for a million input and output tokens."""
    effort: str | None = "high"
    fast: bool = False
    inference_geo: bool = True
    strength: int = 5
    """An advisor is at least as strong as the model that it advises. 0 advises nobody."""
    system_messages: bool = True
    async_tools: bool = True
    retires_at: str | None = None

    def can_advise(self, other: "Model") -> bool:
        return self.strength >= max(other.strength, 1)

    @property
    def redacts_advice(self) -> bool:
        return self.strength == 5


_older = partial(Model, system_messages=False, async_tools=False)

# No list price is published for the 5.2 and 5.6 models; each has its predecessor's here.
_MODELS = {
    "claude-fable-5-2": Model((10, 50)),
    "claude-fable-5-1": Model((10, 50)),
    "claude-fable-5": Model((10, 50)),
    "claude-mythos-5-2": Model((10, 50)),
    "claude-mythos-5-1": Model((10, 50)),
    "claude-mythos-5": Model((10, 50)),
    "claude-opus-5-6": Model((4, 20), fast=True),
    "claude-opus-5-5": Model((4, 20), effort="medium", fast=True),
    "claude-opus-5": Model((5, 25), fast=True),
    "claude-opus-4-8": Model((5, 25), fast=True, strength=4),
    "claude-opus-4-7": _older((5, 25), fast=True, strength=4),
    "claude-opus-4-6": _older((5, 25), fast=True, strength=2),
    "claude-opus-4-5": _older(
        (5, 25), inference_geo=False, strength=0, retires_at="2027-01-22T00:00:00Z"
    ),
    "claude-sonnet-5-6": Model((2, 10), strength=3),
    "claude-sonnet-5-5": Model((2, 10), strength=3),
    "claude-sonnet-5": Model((2, 10), strength=3, system_messages=False),
    "claude-sonnet-4-6": _older((3, 15), strength=1),
    "claude-sonnet-4-5": _older((3, 15), inference_geo=False, strength=0),
    "claude-haiku-5-5": Model((0.1, 0.5), effort="medium", strength=0),
    "claude-haiku-4-5": _older((1, 5), effort=None, inference_geo=False, strength=0),
}
MODEL_IDS = tuple(_MODELS)
_NEWEST = _MODELS["claude-opus-5-6"]
_DATE = re.compile(r"-\d{8}$")
_BEFORE_4_5 = re.compile(r"claude-(instant|[1-3]\b|[a-z]+-([1-3]\b|4(-[0-4])?$))")


def is_supported(model_id: str) -> bool:
    """Models ship faster than emulators, so any Claude that is not known to be too old passes."""
    undated = _DATE.sub("", model_id)
    return bool(re.fullmatch(r"claude-[\w.-]+", undated)) and not _BEFORE_4_5.match(undated)


def has_list_price(model_id: str) -> bool:
    return _DATE.sub("", model_id) in _MODELS


def model(model_id: str) -> Model:
    return _MODELS.get(_DATE.sub("", model_id), _NEWEST)
