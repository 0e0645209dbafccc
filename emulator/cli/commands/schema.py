import click


@click.command()
def schema() -> None:
    """Print the JSON Schema of scenarios, for use in an editor."""
    import json

    from emulator.scenario.json_schema import scenario_schema

    click.echo(json.dumps(scenario_schema(), indent=2))
