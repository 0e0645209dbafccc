"""Generated scenarios that mix every kind of step."""

from hypothesis import strategies as st

from tests.harness.events import ASKING_TOOLSET, CUSTOM_TOOL, TOOLSET, budget

HOLDS = ["h", "g"]
ASKING_CUSTOM = CUSTOM_TOOL | {"permission_policy": {"type": "always_ask"}}

holds = st.sampled_from(HOLDS)
children = st.sampled_from(["a", "b"])
configs = st.sampled_from(
    [[ASKING_TOOLSET, CUSTOM_TOOL], [TOOLSET, CUSTOM_TOOL], [TOOLSET, ASKING_CUSTOM]]
)


def step(key, value):
    return st.fixed_dictionaries({key: value})


def mapping(**values):
    return st.fixed_dictionaries(values)


tasks = mapping(agent=children, task=st.just("Work"), wait=st.booleans(), copies=st.integers(1, 2))
calls = step("tool", st.lists(st.sampled_from(["bash", "lookup"]), min_size=1, max_size=3))
common = st.one_of(
    calls,
    calls,
    step("hold", holds),
    st.sampled_from([{"say": "<<message>>"}, "think", {"sleep": "1m"}, "compact", "next_request"]),
    st.sampled_from(
        [
            {"error": {"retry_after": "1m"}},
            "error",
            {"error": {"retry": "exhausted"}},
            {"error": "billing_error"},
            "refuse",
            {"usage": {"output_tokens": 30_000}},
            {"usage": {"output_tokens": 30_000}},
        ]
    ),
)
phases = st.lists(mapping(name=st.just("p"), delegate=tasks), max_size=2)
primary_only = st.one_of(
    step("delegate", st.lists(tasks, min_size=1, max_size=2)),
    step("follow_up", mapping(agent=st.just("a"), task=st.just("More"), wait=st.booleans())),
    step(
        "workflow",
        mapping(name=st.just("w"), phases=phases, wait=st.booleans(), timeout=st.just("90s")),
    ),
    step("advise", mapping(text=st.just("Advice"), hold=holds, fails=st.booleans())),
    st.just({"delegate": {"a": "Work", "b": "Work"}}),
    step("together", st.tuples(calls, step("delegate", tasks)).map(list)),
    st.sampled_from(["await", {"stop_workflow": "w"}]),
)
child_only = st.sampled_from([{"tell": "So far"}, {"report": ""}])
# Never taken, but it lets the other turn name "a" and "w" whether or not it starts them.
UNUSED = {"when": "never", "script": [{"delegate": {"a": "x"}}, {"workflow": {"name": "w"}}]}
TERMINAL = [{"error": {"retry": "terminal"}}]


@st.composite
def scripts(draw, steps, at_most):
    return draw(st.lists(steps, min_size=at_most - 2, max_size=at_most)) + draw(
        st.sampled_from([[]] * 9 + [TERMINAL])
    )


@st.composite
def scenarios(draw):
    # Most of what can go wrong needs a child, and a follow-up needs one to exist.
    opening = draw(
        st.sampled_from([[{"delegate": {"agent": "a", "task": "x", "wait": False}}]] * 3 + [[]])
    )
    lead = {
        "config": {"tools": draw(configs)},
        "grades": [
            {
                "result": "needs_revision",
                "hold": draw(holds),
                "grader": draw(st.lists(calls, max_size=1)),
            }
        ],
        "turns": [
            UNUSED,
            {
                "repeat": True,
                "script": opening + draw(scripts(primary_only | primary_only | common, 5)),
            },
        ],
    }
    team = {
        name: {
            "config": {"tools": draw(configs)},
            "script": draw(scripts(common | common | child_only, 3)),
        }
        for name in "ab"
    }
    return {"agents": {"lead": lead, **team, "idle": {"script": [{"hold": h} for h in HOLDS]}}}


sessions = st.fixed_dictionaries(
    {},
    optional={
        "budget": st.sampled_from([budget(1), budget(3), budget(100)]),
        "async_tools": st.just({"type": "enabled"}),
        "environment_id": st.just("own"),
    },
)
settings = mapping(
    seed=st.integers(0, 1000),
    timing=st.sampled_from(["instant", "instant", "patient", "realistic"]),
    quirks=st.sampled_from(["none", "none", "all"]),
)
