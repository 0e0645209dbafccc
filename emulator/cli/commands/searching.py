"""What `run` and `audit` have in common: a command after `--`, and the options of a search."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from emulator.cli.commands.options import F, option

if TYPE_CHECKING:
    from emulator.exploring.options import Options


class WithCommand(click.Command):
    """click would read what follows `--` as more paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["command"] = args[split + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND..."]


def search_options(command: F) -> F:
    options = [
        option(
            "--skip",
            multiple=True,
            metavar="CHOICE",
            help="Leave out a kind of choice (stall), a point (request/agents.create) or the "
            "choices of a plan. You can repeat this option.",
        ),
        option(
            "--known",
            multiple=True,
            metavar="ID",
            help="Accept the finding with this id. You can repeat this option.",
        ),
        option(
            "--max-findings",
            type=click.IntRange(1),
            metavar="N",
            help="Stop the search after N findings.",
        ),
        option(
            "--replay", metavar="PLAN", help="Try only this plan, which you copy from a finding."
        ),
    ]
    for add in reversed(options):
        command = add(command)
    return command


def read_options(**given: Any) -> Options:
    from emulator.base.text import printable
    from emulator.exploring.options import Options

    try:
        return Options(**given, fatal_option="--may-exit", replay_option="--replay ")
    except ValueError as error:
        raise click.UsageError(printable(f"--{error}")) from None
