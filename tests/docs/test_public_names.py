"""What the manual shows is what is promised, so it names everything that a user can reach."""

import re

import click
import pytest

from emulator import Emulator
from emulator.cli import main
from emulator.exploring.outcomes import RANKED
from emulator.exploring.plans import KINDS, Plan
from emulator.judging.judge import COMPARISON_CODES
from emulator.server.control import dispatch
from emulator.world.diagnosis.findings import ERROR_CODES, WARNING_CODES
from tests.docs.examples import PAGES
from tests.harness.api import ROOT


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def code_in(text):
    """The spans between backticks."""
    return re.findall(r"(?<!`)`([^`\n]+)`", text)


def words_in(text):
    return set(re.findall(r"[\w-]+", " ".join(code_in(text))))


def test_one_table_lists_every_error_warning_and_check_once_and_under_its_kind():
    rows = re.findall(r"^\| (`.*?) \| (\w+)", page("reference/checks.md"), re.M)
    listed = [(code, kind) for codes, kind in rows for code in code_in(codes)]
    kinds = dict.fromkeys((*RANKED, *COMPARISON_CODES), "Check")
    kinds |= dict.fromkeys(("failed_assertion", "gave_up", "hang"), "Failure")
    kinds |= dict.fromkeys(WARNING_CODES, "Warning") | dict.fromkeys(ERROR_CODES, "Error")
    assert sorted(listed) == sorted(kinds.items())


def test_every_quirk_and_kind_of_choice_is_explained():
    assert set(KINDS) - words_in(page("reference/faults.md")) == set()


def test_every_plan_that_the_manual_shows_is_a_valid_one():
    spans = [each for path in PAGES for each in code_in(path.read_text("utf-8"))]
    plans = {each.replace("SEED", "7") for each in spans if re.fullmatch(r"[\w,]+@\S+", each)}
    assert plans
    assert {str(Plan.parse(each)) for each in plans} == plans


def test_every_member_of_the_handle_is_explained():
    members = {name for name in dir(Emulator) if not name.startswith("_")}
    assert members - words_in(page("guides/testing.md")) == set()


def test_the_control_api_has_the_routes_that_its_page_lists():
    def form(method, path):
        return method, re.sub(r"{\w+}", "{}", path.removeprefix(dispatch.PREFIX))

    routes = (route for router in dispatch.routers() for route in router.routes)
    served = {
        form(r.method, r.path) for r in routes if r.path != "/" and "/inspector/" not in r.path
    }
    listed = re.findall(r"`(GET|POST|DELETE) ([^`?]+)", page("reference/control-api.md"))
    assert {form(*each) for each in listed} == served


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_every_command_and_its_options_are_explained(name):
    command = main.get_command(click.Context(main), name)
    options = {each.opts[0] for each in command.params if isinstance(each, click.Option)}
    guides = " ".join(each.read_text("utf-8") for each in PAGES if each.parent.name == "guides")
    assert {name, *options} - words_in(guides) == set()
