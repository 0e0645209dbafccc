import click


@click.command()
def schema() -> None:
    """Print the JSON Schema of scenarios, for completion in editors."""
    import json

    from emulator.scenario.json_schema import scenario_schema

    click.echo(json.dumps(scenario_schema(), indent=2))
