"""From text or data to a sound `Scenario`, with `extends` resolved."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from pathlib import Path, PurePosixPath

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import canonical, quoted, suggest
from emulator.scenario import checks
from emulator.scenario.fields import examine, expected
from emulator.scenario.folders import SUFFIXES, Files
from emulator.scenario.model import Document, Scenario
from emulator.scenario.nodes import Flawed, Mapping, Node, Scalar, from_data, merge, placed
from emulator.scenario.projects.configs import read_markdown_config
from emulator.scenario.projects.documents import is_markdown
from emulator.scenario.projects.model import Project
from emulator.scenario.reader import decode, read
from emulator.scenario.settings import Quirks, Timing
from emulator.scenario.snapshots import RecordedFiles, SentFiles, Snapshot

# A test suite loads the same few files again and again, and parsing YAML takes milliseconds.
_REMEMBERED = 64


@dataclass(frozen=True, eq=False)
class ConfigFile:
    """A file that an agent's `config` names."""

    nodes: Mapping
    errors: list[Problem]
    warnings: list[Problem]
    file: str
    text: str | None
    snapshot: Snapshot | None = None
    """In place of `text` for a Markdown definition, which may name further files."""
    members: dict[str, Mapping] = field(default_factory=dict)
    """For each agent in a Markdown definition's roster, the keys of an entry that declare it."""

    @classmethod
    def at(cls, path: Path, files: Files) -> "ConfigFile":
        """Raises OSError or ScenarioError."""
        if not is_markdown(path):
            return cls.from_bytes(files.content(path), str(path))
        read_markdown_config(path, recorded := RecordedFiles(files))
        return cls._from_snapshot(path, recorded.snapshot())

    @classmethod
    @lru_cache(maxsize=_REMEMBERED)
    def from_bytes(cls, content: bytes, file: str) -> "ConfigFile":
        text = decode(content, file)
        nodes, errors, warnings = read(text, file, if_empty="the config file is empty")
        if not isinstance(nodes, Mapping):
            raise ScenarioError([*errors, expected("an agent's config, a mapping", nodes).problem])
        return cls(nodes, errors, warnings, file, text)

    @classmethod
    @lru_cache(maxsize=_REMEMBERED)
    def _from_snapshot(cls, path: Path, snapshot: Snapshot) -> "ConfigFile":
        """The same object for the same files, so that the scenario is built only once."""
        config = read_markdown_config(path, SentFiles(dict(snapshot.found), snapshot.cwd))
        return cls(config.nodes, [], config.warnings, str(path), None, snapshot, config.members)


@dataclass(frozen=True, eq=False)
class Source:
    """A document that has been read, but not checked."""

    name: str
    nodes: Mapping
    errors: list[Problem]
    """The errors of YAML that could be read past. `build` raises them."""
    warnings: list[Problem]
    file: str
    text: str | None
    configs: dict[str, ConfigFile] = field(default_factory=dict)
    """The config files, by the names that the scenario gives them."""
    project: Project | None = None
    """Set for a lock, whose `nodes` are empty."""

    @classmethod
    @lru_cache(maxsize=_REMEMBERED)
    def from_project(cls, project: Project) -> "Source":
        name, nodes = canonical(Path(project.file).as_posix()), Mapping(Where(project.file))
        return cls(name, nodes, [], project.warnings, project.file, None, project=project)

    @classmethod
    def from_bytes(cls, content: bytes, file: str, name: str) -> "Source":
        return cls.from_text(decode(content, file), file, name)

    @classmethod
    @lru_cache(maxsize=_REMEMBERED)
    def from_text(cls, text: str, file: str, name: str) -> "Source":
        return cls._named(*read(text, file), name, file, text)

    @classmethod
    def from_data(cls, data: object, file: str, name: str) -> "Source":
        return cls._named(from_data(data, file), [], [], name, file, None)

    @classmethod
    def _named(
        cls,
        nodes: Node,
        errors: list[Problem],
        warnings: list[Problem],
        default: str,
        file: str,
        text: str | None,
    ) -> "Source":
        if not isinstance(nodes, Mapping):
            raise ScenarioError(
                [*errors, expected('a mapping with the key "agents"', nodes).problem]
            )
        name = nodes.get("name")
        stated = str(name) if isinstance(name, Scalar) else default
        return cls(canonical(stated), nodes, errors, warnings, file, text)

    @property
    def extends(self) -> Scalar | None:
        name = self.nodes.get("extends")
        return name if type(name) is Scalar else None

    @property
    def config_names(self) -> list[Scalar]:
        return list(_named_configs(self.nodes).values())

    def with_configs(self, configs: dict[str, ConfigFile]) -> "Source":
        return _with_configs(self, tuple(configs.items())) if configs else self

    def whole(self) -> Mapping:
        """The scenario's nodes, with each config file in the place of its name."""
        agents = self.nodes.get("agents")
        if not isinstance(agents, Mapping) or not (named := _named_configs(self.nodes)):
            return self.nodes
        entries = Mapping(agents.where, agents.items())
        for key, name in named.items():
            config = self.configs[name].nodes if name in self.configs else _not_sent(name)
            entries[key] = merge(agents[key], Mapping(agents[key].where, [("config", config)]))
        return Mapping(self.nodes.where, (self.nodes | {"agents": entries}).items())


@lru_cache(maxsize=_REMEMBERED)
def _with_configs(source: Source, configs: tuple[tuple[str, ConfigFile], ...]) -> Source:
    errors = [*source.errors, *(error for _, each in configs for error in each.errors)]
    warnings = [*source.warnings, *(warning for _, each in configs for warning in each.warnings)]
    return replace(source, configs=dict(configs), errors=errors, warnings=warnings)


def _named_configs(document: Mapping) -> dict[str, Scalar]:
    """The file names that stand for a config, by their agents' keys."""
    agents = document.get("agents")
    return {
        key: name
        for key, entry in (agents.items() if isinstance(agents, Mapping) else ())
        if isinstance(entry, Mapping)
        and type(name := entry.get("config")) is Scalar
        and isinstance(name.value, str)
    }


def _not_sent(name: Scalar) -> Flawed:
    advice = "the server opens no files: send it along in a bundle, as `load` and `push` do"
    return Flawed.of(
        Problem(name.where, f"the config file {quoted(name)} is missing; {advice}"), name
    )


def full_name(name: str, loaded: Iterable[str]) -> str | None:
    """That name, or else the last that ends in it: "happy" also finds "refunds/happy"."""
    name, names = canonical(name), list(loaded)
    if name in names:
        return name
    return next((each for each in reversed(names) if each.endswith(f"/{name}")), None)


def build(
    chain: list[Source],
    loaded: dict[str, Scenario],
    others: frozenset[str] = frozenset(),
    *,
    functions_follow: bool = False,
) -> Scenario:
    """The first source, on top of those that it extends. The last may extend a loaded scenario.

    `others` names the agents that are played without an entry, such as by a function. With
    `functions_follow`, so may be any agent that a script delegates to.
    """
    scenario, errors = draft(chain, loaded, others)
    if errors and functions_follow:
        others |= checks.left_to_functions(scenario.document)
        scenario, errors = draft(chain, loaded, others)
    if errors:
        raise ScenarioError(errors, scenario.warnings)
    return scenario


def draft(
    chain: list[Source], loaded: dict[str, Scenario], others: frozenset[str] = frozenset()
) -> tuple[Scenario, list[Problem]]:
    """As much as can be read, and its errors. With any, it is only good for finding more."""
    if _is_data_over_a_file(chain) and full_name(chain[0].extends or "", loaded):
        chain = chain[:1]  # Whoever sent the file could not know what is loaded.
    base = chain[-1].nodes.get("extends")
    if base is None:
        return _draft(tuple(chain), None, others)
    if type(base) is not Scalar:
        problem = expected("a name", base).problem
    elif name := full_name(base, loaded):
        return _draft(tuple(chain), loaded[name], others)
    else:
        advice = suggest(base, loaded) if loaded else "load it first, or put it beside this file"
        if base.lower().endswith(SUFFIXES) or base.startswith(("./", "../")):
            advice = f"give a name and not a path, such as {quoted(PurePosixPath(base).stem)}"
        problem = Problem(base.where, f"no scenario {quoted(base)} to extend; {advice}")
    raise ScenarioError([problem, *(error for source in chain for error in source.errors)])


def _is_data_over_a_file(chain: list[Source]) -> bool:
    return len(chain) > 1 and chain[0].text is None and chain[1].text is not None


@lru_cache(maxsize=_REMEMBERED)
def _draft(
    chain: tuple[Source, ...], extended: Scenario | None, others: frozenset[str]
) -> tuple[Scenario, list[Problem]]:
    if (source := chain[0]).project:  # A lock's errors are found where its records are built.
        empty = Document.model_construct(where=source.nodes.where, agents={})
        lock = Scenario(source.name, empty, source.nodes, source.warnings, set(), source.project)
        return lock, []
    layers = [source.whole() for source in reversed(chain)]
    nodes = reduce(_extend, [extended.nodes, *layers] if extended else layers)
    for config in (config for source in chain for config in source.configs.values()):
        nodes = _with_members(nodes, config.members)
    errors = [error for source in chain for error in source.errors]
    if (document := examine(Document, nodes, errors)) is None:
        raise ScenarioError(errors, chain[0].warnings)
    warnings = sorted({*chain[0].warnings, *checks.warnings(document, others)})
    scenario = Scenario(chain[0].name, document, nodes, warnings, document.holds())
    return scenario, [*errors, *checks.errors(document, others)]


def _with_members(document: Mapping, members: dict[str, Mapping]) -> Mapping:
    """Declare each member of a Markdown definition's roster. One without an entry improvises."""
    if not members or not isinstance(agents := document.get("agents"), Mapping):
        return document
    entries = dict(agents)
    for name, declaration in members.items():
        key = next((key for key in entries if name in _names(key, entries[key])), name)
        improvises = placed({"script": ["improvise", {"report": "Done."}]}, declaration.where)
        entries[key] = merge(declaration, entries.get(key, improvises))
    whole = Mapping(agents.where, entries.items())
    return Mapping(document.where, (document | {"agents": whole}).items())


def _names(key: str, entry: Node) -> list[object]:
    """Whatever a roster may call the agent of this entry."""
    keys: dict[str, Node] = entry if isinstance(entry, Mapping) else {}
    config = keys.get("config")
    return [key, keys.get("id"), config.get("name") if isinstance(config, Mapping) else None]


def _extend(base: Mapping, own: Mapping) -> Mapping:
    inherited = {key: value for key, value in base.items() if key not in ("name", "description")}
    overrides = dict(own)
    for key, part in (("timing", Timing), ("quirks", Quirks)):
        if key in inherited and key in overrides:
            inherited[key], overrides[key] = (
                part.expand(inherited[key]),
                part.expand(overrides[key]),
            )
    base_agents, own_agents = inherited.get("agents"), overrides.get("agents")
    if isinstance(base_agents, Mapping) and isinstance(own_agents, Mapping):
        entries = ((k, _without_behaviour(v, own_agents.get(k))) for k, v in base_agents.items())
        inherited["agents"] = Mapping(base_agents.where, entries)
    merged = merge(Mapping(base.where, inherited.items()), Mapping(own.where, overrides.items()))
    assert isinstance(merged, Mapping)
    return merged


def _without_behaviour(entry: Node, override: Node | None) -> Node:
    """`script`, `turns` and `outside` each say what the agent does, so any replaces all."""
    spellings = {"script", "turns", "outside"}
    if isinstance(entry, Mapping) and isinstance(override, Mapping) and spellings & override.keys():
        return Mapping(entry.where, ((k, v) for k, v in entry.items() if k not in spellings))
    return entry
