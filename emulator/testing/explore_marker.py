"""`@pytest.mark.explore`: one test for each seed, and the reduction of the first that fails."""

import pytest

from emulator.exploring.plans import Plan
from emulator.testing.pytest_adapter import run_unreported

_PLAN: pytest.StashKey[Plan] = pytest.StashKey()
_FAILED: pytest.StashKey[dict[object, int]] = pytest.StashKey()
_DEFAULT_SEEDS = 20


def plans(marker: pytest.Mark | None, config: pytest.Config) -> list[Plan]:
    if replay := config.getoption("emulator_replay"):
        try:
            return [Plan.parse(replay)]
        except ValueError as error:
            raise pytest.UsageError(f"--emulator-replay: {error}") from None
    if marker is None:
        return []
    options = dict(zip(["n"], marker.args, strict=False)) | dict(marker.kwargs)
    count, cuts = options.pop("n", _DEFAULT_SEEDS), options.pop("cuts", False)
    if options or len(marker.args) > 1 or type(count) is not int or count < 1:
        pytest.fail("explore takes a number of seeds, and optionally cuts=True", pytrace=False)
    return [Plan.draw(seed, cuts=cuts) for seed in range(1, count + 1)]


def plan_for(item: pytest.Item) -> Plan | None:
    return item.stash.get(_PLAN, None) or next(iter(plans(None, item.config)), None)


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
