"""Sessions that a seed makes up: a scenario, the session's options, and what its client does."""

from contextlib import suppress
from random import Random

from emulator.base.errors import ApiError
from tests.harness.events import (
    ASKING_TOOLSET,
    CUSTOM_TOOL,
    TOOLSET,
    allow,
    budget,
    deny,
    interrupt,
    message,
    outcome,
    result,
    worker_result,
)
from tests.harness.rig import Rig

MEMBERS = ["a", "b", "c"]
FAILURES = [{"error": {"retry": "exhausted"}}, {"error": "billing_error"}, "refuse"]


def calls(random):
    return {"tool": random.choices(["bash", "read", "lookup"], k=random.choice([1, 1, 2, 3]))}


def common_step(random):
    rare = ["compact", "next_request", "error", {"usage": {"output_tokens": 3000}}, {"hold": "h"}]
    return random.choice(
        [calls(random), calls(random), {"say": "Hm."}, "think", random.choice(rare)]
    )


def task(random):
    return {"agent": random.choice(MEMBERS), "task": "Work", "wait": random.random() < 0.7}


def coordinating_step(random):
    phases = [{"name": f"p{n}", "delegate": {random.choice(MEMBERS): "Work"}} for n in range(2)]
    return random.choice(
        [
            {"delegate": task(random)},
            {"delegate": [task(random), task(random)]},
            {"follow_up": task(random) | {"agent": "a"}},
            {"together": [calls(random), {"delegate": task(random)}]},
            {"workflow": {"name": "w", "phases": phases, "wait": random.random() < 0.7}},
            {"advise": "Advice"},
            "await",
        ]
    )


def script(random, own_step, endings):
    count = random.randint(0, 4)
    steps = [own_step() if random.random() < 0.4 else common_step(random) for _ in range(count)]
    return [*steps, random.choice(FAILURES if random.random() < 0.1 else endings)]


def scenario(random):
    def agent(steps):
        tools = [random.choice([TOOLSET, TOOLSET, ASKING_TOOLSET]), CUSTOM_TOOL]
        return {"config": {"tools": tools}, "script": steps}

    opening = [{"delegate": task(random) | {"agent": "a"}}]
    lead = agent(opening + script(random, lambda: coordinating_step(random), [{"say": "Done."}]))
    lead["grades"] = random.choices(["satisfied", "needs_revision", "failed"], k=2)
    endings = [{"report": "Found."}, {"report": "Found."}, {"say": "Found."}, {"report": ""}]
    team = {n: agent(script(random, lambda: {"tell": "So far."}, endings)) for n in MEMBERS}
    team["unused"] = {"script": [{"hold": "h"}]}
    return {"agents": {"lead": lead, **team}}


def answer(random, call):
    if call.needed_answer == "user.tool_confirmation":
        return random.choice([allow, allow, deny])(call.id)
    return (result if call.needed_answer == "user.custom_tool_result" else worker_result)(call.id)


def act(random, rig):
    """One thing that a client might do next."""
    session = rig.session
    waiting = [call for call in session.open_calls if call.lacks_answer]
    if random.random() < 0.05:
        rig.send(random.choice([interrupt(), interrupt(random.choice(list(session.threads)))]))
    elif waiting:
        chosen = random.sample(waiting, random.choice([1, len(waiting)]))
        rig.send(*(answer(random, call) for call in chosen))
    elif session.pause_reason:
        rig.update(budget=None)
    elif session.status != "idle":
        rig.release("h")
    elif random.random() < 0.1:
        rig.send(message())


def generated_session(seed):
    random = Random(seed)
    options = random.choice(
        [{}] * 5
        + [{"budget": budget(5)}, {"environment_id": "own"}, {"async_tools": {"type": "enabled"}}]
    )
    rig = Rig(scenario(random), send=None, session=options, seed=random.choice([0, seed]))
    rig.send(outcome(max_iterations=2) if random.random() < 0.15 else message())
    for _ in range(random.choice([2, 30, 30, 30])):
        with suppress(ApiError):
            act(random, rig)
    return rig
