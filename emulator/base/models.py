"""Everything that depends on the model, as one table."""

import re
from dataclasses import dataclass
from functools import partial

from emulator.base.text import nearest

DEFAULT_MODEL = "claude-opus-5-5"


@dataclass(frozen=True, slots=True)
class Model:
    price: tuple[float, float]
    """US dollars for a million input and output tokens."""
    strength: int
    """An advisor is at least as strong as the model that it advises. 0 advises nobody."""
    effort: str | None = "high"
    """The default. None where the model takes no effort."""
    refused_efforts: tuple[str, ...] = ()
    fast: bool = False
    inference_geo: bool = True
    redacts_advice: bool = True
    system_messages: bool = True
    async_tools: bool = True
    retires_at: str | None = None
    is_retired: bool = False


_older = partial(Model, redacts_advice=False, system_messages=False, async_tools=False)
_oldest = partial(_older, strength=0, inference_geo=False)

# No list price is published for Mythos 5.2 and the 5.6 models; each has its nearest relative's.
_MODELS = {
    "claude-fable-5-2": Model((8, 40), strength=9),
    "claude-fable-5-1": Model((10, 50), strength=8),
    "claude-fable-5": Model((10, 50), strength=7),
    "claude-mythos-5-2": Model((8, 40), strength=9),
    "claude-mythos-5-1": Model((10, 50), strength=8),
    "claude-mythos-5": Model((10, 50), strength=7),
    "claude-opus-5-6": Model((4, 20), strength=7, effort="medium", fast=True),
    "claude-opus-5-5": Model((4, 20), strength=7, effort="medium", fast=True),
    "claude-opus-5": Model((5, 25), strength=7, fast=True),
    "claude-opus-4-8": Model((5, 25), strength=4, redacts_advice=False),
    "claude-opus-4-7": _older((5, 25), strength=4),
    "claude-opus-4-6": _older((5, 25), strength=2, refused_efforts=("xhigh",), fast=True),
    "claude-opus-4-5": _oldest(
        (5, 25), refused_efforts=("xhigh", "max"), retires_at="2027-01-22T00:00:00Z"
    ),
    "claude-sonnet-5-6": Model((2, 10), strength=6, effort="medium"),
    "claude-sonnet-5-5": Model((2, 10), strength=5),
    "claude-sonnet-5": Model((2, 10), strength=3, redacts_advice=False, system_messages=False),
    "claude-sonnet-4-6": _older((3, 15), strength=1, refused_efforts=("xhigh",)),
    "claude-sonnet-4-5": _oldest((3, 15), retires_at="2026-11-30T00:00:00Z", is_retired=True),
    "claude-haiku-5-5": Model((0.1, 0.5), strength=3, effort="medium"),
    "claude-haiku-4-5": _oldest((1, 5), effort=None),
}
MODEL_IDS = tuple(_MODELS)
_UNKNOWN = Model((4, 20), strength=7, fast=True)
_LINES = {model_id.split("-")[1] for model_id in _MODELS}
_DATE = re.compile(r"-\d{8}$")
_BEFORE_4_5 = re.compile(r"claude-(instant|[1-3]\b|(opus|sonnet|haiku)-([1-3]\b|4(-[0-4])?$))")


def model(model_id: str) -> Model:
    return _MODELS.get(_DATE.sub("", model_id), _UNKNOWN)


def is_known(model_id: str) -> bool:
    return model(model_id) is not _UNKNOWN


def is_recent_claude(model_id: str) -> bool:
    """Whether the id has the form of a Claude, and names none before 4.5."""
    undated = _DATE.sub("", model_id)
    return bool(re.fullmatch(r"claude-[\w.-]+", undated)) and not _BEFORE_4_5.match(undated)


def is_supported(model_id: str) -> bool:
    """Models ship faster than emulators, so an unknown id passes unless it is a misspelling."""
    return is_recent_claude(model_id) and not model(model_id).is_retired and not meant_by(model_id)


def meant_by(model_id: str) -> str | None:
    """The known model of which this id is a near miss. A version that is new to us is no miss."""
    undated = _DATE.sub("", model_id)
    words = re.findall("[a-z]+", undated.lower())
    if is_known(model_id) or len(words) != 2 or not (line := nearest(words[1], _LINES, 0.7)):
        return None
    # A long number is a date that has lost or gained a digit.
    digits = "".join(each for each in re.findall(r"\d+", undated) if len(each) < 4)
    respelt = "-".join(["claude", line, *digits])
    if respelt in _MODELS:
        return respelt
    is_well_formed = re.fullmatch(rf"claude-{line}(-\d+)+", undated)
    return None if is_well_formed else nearest(respelt, _MODELS)


def why_unsupported(model_id: str) -> str:
    """What the emulator can add to the service's refusal of a model."""
    if (known := model(model_id)).is_retired:
        return f"this model was retired on {str(known.retires_at)[:10]}"
    meant = meant_by(model_id)
    return f'did you mean "{meant}"?' if meant else ""


def can_advise(advisor_id: str, model_id: str) -> bool:
    """An unknown advisor may be stronger than any that we know."""
    return not is_known(advisor_id) or model(advisor_id).strength >= max(
        model(model_id).strength, 1
    )
