"""What several subcommands take, and the server's setup that it describes."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from emulator.base.errors import ScenarioError

if TYPE_CHECKING:
    from emulator.world.world import Setup

PATHS = click.Path(path_type=Path)
DEFAULT_PORT = 4100
_ENV_PREFIX = "AGENTS_EMULATOR_"
_PORT_VARIABLE = _ENV_PREFIX + "PORT"

F = TypeVar("F", bound=Callable[..., None])


def option(flag: str, **attributes: Any) -> Callable[[F], F]:
    """Every option is also an environment variable, for containers."""
    variable = _ENV_PREFIX + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, **attributes)


def forget_service_link() -> None:
    """Kubernetes and Docker's links put the address of a service of our name in our variable."""
    if re.match(r"(tcp|udp|sctp)://", os.environ.get(_PORT_VARIABLE, "")):
        del os.environ[_PORT_VARIABLE]


def _own_url() -> str:
    """Where `serve` listens under these variables, which `docker exec` shares with it."""
    return f"http://127.0.0.1:{os.environ.get(_PORT_VARIABLE) or DEFAULT_PORT}"


def _warning_codes(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> frozenset[str]:
    from emulator.judging.judge import warning_codes

    try:
        return warning_codes(words)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


url_option = option(
    "--url",
    default=_own_url,
    metavar="URL",
    help="Use the server at this URL. The default is where `serve` listens on this machine.",
)
exclude_option = option(
    "--exclude",
    multiple=True,
    metavar="GLOB",
    help="Skip the files that match GLOB when searching a folder. You can repeat this option.",
)
fail_on_option = option(
    "--fail-on",
    multiple=True,
    metavar="CODE",
    callback=_warning_codes,
    help='Also fail on the warning with this code, or on "all". You can repeat this option.',
)
improvise_option = option(
    "--improvise",
    is_flag=True,
    default=None,
    help="Let the agents that have no entry in a scenario improvise.",
)


def server_options(command: F) -> F:
    options: list[Callable[[F], F]] = [
        click.argument(
            "paths", nargs=-1, type=PATHS, metavar="[PATH]...", envvar=_ENV_PREFIX + "SCENARIOS"
        ),
        exclude_option,
        option(
            "--timing",
            metavar="MODE",
            help="Start agents once a client watches (patient, the default), at once (instant), "
            "or at the real service's pace (realistic).",
        ),
        option(
            "--words-per-second",
            type=int,
            metavar="N",
            help="Under realistic timing, write N words a second. The default is 10.",
        ),
        option(
            "--seed",
            type=int,
            metavar="N",
            help="Generate the same ids in every run. Any seed but 0 also shuffles the threads.",
        ),
        option(
            "--stuck-after",
            metavar="TIME",
            help="Report a stuck session once a client has waited in vain for TIME, such as 10s.",
        ),
        option(
            "--cors",
            multiple=True,
            metavar="ORIGIN",
            help="Let web pages from this origin call the server. You can repeat this option.",
        ),
        option(
            "--webhook",
            multiple=True,
            metavar="URL",
            help="Send every webhook to this URL. You can repeat this option.",
        ),
        option(
            "--webhook-secret",
            metavar="SECRET",
            help="Sign webhooks with this secret, in place of the fixed default.",
        ),
    ]
    for add in reversed(options):
        command = add(command)
    return command


def read_setup(
    paths: tuple[Path, ...],
    settings: dict[str, Any],
    *,
    note: Callable[[str], None] = partial(click.echo, err=True),  # noqa: B008
    skips_broken: bool = False,
) -> Setup:
    """`note` is told what each lock has given. A path that does not exist is never skipped."""
    from emulator.base.webhooks import DEFAULT_SECRET, Receiver
    from emulator.scenario.settings import parse_settings
    from emulator.world.scenarios.files import read_scenarios
    from emulator.world.world import Setup

    exclude = settings.pop("exclude")
    urls, secret = settings.pop("webhook"), settings.pop("webhook_secret") or DEFAULT_SECRET
    try:
        webhooks = tuple(Receiver(url, secret) for url in urls)
        overrides = parse_settings({k: v for k, v in settings.items() if v is not None}, "option")
    except (ScenarioError, ValueError) as error:
        raise click.UsageError(str(error)) from None
    report = read_scenarios(paths, exclude, overrides)
    for line in [*report.errors, *(warning.as_warning() for warning in report.warnings)]:
        click.echo(line, err=True)
    if report.errors and not (skips_broken and all(map(os.path.exists, paths))):
        sys.exit(1)
    for project in report.projects:
        for line in project.report:
            note(line)
    return Setup(tuple(report.scenarios.values()), overrides, webhooks=webhooks)
