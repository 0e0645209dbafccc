"""What the checks that need no assertion put up with, and what they don't."""

import pytest

from emulator.judging.comparisons import changed_result, compare, lost_output
from emulator.judging.conduct import Answer, Conduct

SAID = "The stock is 12 crates, and nothing has expired.\nDone"


def printed(stdout, **more):
    return Conduct(said=[SAID], stdout=stdout, **more)


@pytest.mark.parametrize(
    ("plain", "run"),
    [
        (printed(SAID), printed(f"12:00:01 reconnecting to sesn_01{'a' * 22}\n{SAID}\nDone.")),
        (
            printed(SAID),
            printed("\x1b[1m" + SAID.replace(" and", "\n  and")),
        ),
        (printed(f"{SAID[:30]}...\nthanks"), printed(f"{SAID[:30]}...\nretrying\nthanks")),
        (printed(SAID), printed(SAID.replace("ates", "a\n[retry]\ntes"), had_previews=True)),
        (printed(SAID), printed(f"{SAID}\n{SAID}", had_previews=True, was_cut=True)),
        (printed(f"The\r{SAID}"), printed(f"{SAID[:48]}\r{SAID}".replace("\n", "\r\n"))),
        (printed(SAID), printed(f"{SAID}\nreconnecting after {SAID!r}")),
        (printed(SAID, stderr=SAID), printed(SAID, stderr=SAID * 3)),
    ],
    ids=[
        "log lines",
        "layout",
        "shortened",
        "a split preview",
        "a cut preview",
        "redrawn",
        "quoted",
        "diagnostics",
    ],
)
def test_output_is_not_lost_for(plain, run):
    assert compare(run, [plain], [lost_output]) == []


@pytest.mark.parametrize(
    ("plain", "run", "problem"),
    [
        (printed(SAID), printed("Done"), 'never printed "The stock is'),
        (printed(SAID), printed(f"{SAID}\n" * 2), "twice, and the plain run once"),
        (printed(SAID), printed(SAID[:25], had_previews=True), "never printed"),
        (printed("", stderr=SAID), printed(""), "never printed"),
    ],
)
def test_output_is_lost_or_repeated(plain, run, problem):
    (finding,) = compare(run, [plain], [lost_output])
    assert problem in finding.problem


def test_a_report_that_is_printed_under_another_childs_name_is_lost():
    def reports(stdout):
        return Conduct(said=["Three fixes.", "Migrated."], speakers={"a", "b"}, stdout=stdout)

    plain = reports("a: Three fixes.\nb: Migrated.")
    assert compare(reports("b: Migrated.\na: Three fixes."), [plain], [lost_output]) == []
    (finding,) = compare(reports("a: Migrated.\nb: Three fixes."), [plain], [lost_output])
    assert finding.problem.endswith('"Three fixes." under "b", not "a"')


def answered(**results):
    return Conduct(answers=[Answer(tool, tool, frozenset([r]), "s") for tool, r in results.items()])


def test_a_result_has_changed_only_if_the_plain_runs_agree_and_the_calls_came_in_their_order():
    plains = [answered(dice="3", count="1"), answered(dice="5", count="1")]
    (finding,) = compare(answered(dice="6", count="2"), plains, [changed_result])
    assert 'the call to "count" with "2" in place of "1"' in finding.problem
    assert compare(answered(dice="6", count="1"), plains, [changed_result]) == []
    assert compare(answered(count="2", dice="6"), plains, [changed_result]) == []
