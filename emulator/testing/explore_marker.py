"""`@pytest.mark.explore`: one test for each seed, and the reduction of the first that fails."""

import pytest

from emulator.exploring.choices import DeepPlan
from emulator.exploring.plans import Plan
from emulator.testing.explore_options import read_marker, replayed_plan
from emulator.testing.pytest_adapter import run_unreported

_PLAN: pytest.StashKey[Plan] = pytest.StashKey()
_FAILED: pytest.StashKey[dict[object, int]] = pytest.StashKey()


def plans(marker: pytest.Mark, config: pytest.Config) -> list[Plan]:
    """None for deep exploration, whose runs are all one test."""
    replay, options = replayed_plan(config), read_marker(marker)
    if isinstance(replay, Plan):
        return [replay]
    if options.deep or isinstance(replay, DeepPlan):
        return []
    return [Plan.draw(seed, cuts=options.cuts) for seed in range(1, options.runs + 1)]


def plan_for(item: pytest.Item) -> Plan | None:
    plan = item.stash.get(_PLAN, None) or replayed_plan(item.config)
    return plan if isinstance(plan, Plan) else None


def run(item: pytest.Function, nextitem: pytest.Item | None) -> None:
    """pytest's protocol for one test, with a failure's reports replaced by the reduced run's."""
    failed = item.config.stash.setdefault(_FAILED, {})
    others = dict(item.callspec.params)
    plan = others.pop("_emulator_first")
    assert isinstance(plan, Plan)
    test = (item.parent, item.originalname, repr(others))
    if test in failed:
        item.add_marker(pytest.mark.skip(reason=f"seed {failed[test]} has already failed"))
    attempts: dict[Plan, list[pytest.TestReport]] = {}

    def fails(candidate: Plan) -> bool:
        item.stash[_PLAN] = candidate
        attempts[candidate] = run_unreported(item, nextitem)
        return any(report.failed for report in attempts[candidate])

    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    if fails(plan) and not item.config.getoption("emulator_replay"):
        failed[test], plan = plan.seed, plan.reduced(fails)
        advice = f"{plan.describe()}. Replay it with: --emulator-replay={plan}"
        for report in attempts[plan]:
            if report.failed:
                report.sections.append(("emulator: explore", advice))
    for report in attempts[plan]:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
