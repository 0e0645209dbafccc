import click


@click.command()
def demo() -> None:
    """Play a multi-agent session, and print each stream."""
    from emulator.cli.demo import play

    play()
