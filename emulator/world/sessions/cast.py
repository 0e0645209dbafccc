"""Who plays each thread of a session: someone outside, its entry's script, or the improviser."""

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import canonical, quoted
from emulator.base.wire import Json
from emulator.engine import roster
from emulator.engine.players import Grade, Member, Moves, Player, Seen
from emulator.engine.roster import SELF
from emulator.engine.state import Session, Thread
from emulator.scenario.improvising.improviser import ImprovisedMember, Improviser
from emulator.scenario.model import ANY_AGENT, Entry, Scenario
from emulator.scenario.scripted import ScriptedCast, ScriptedPlayer
from emulator.scenario.settings import Settings
from emulator.world.outside.agents import OutsideAgent, OutsideAgents
from emulator.world.outside.turns import OutsideTurn
from emulator.world.scenarios.library import Library, nothing_loaded

_NO_ENTRY = Entry.model_construct(where=Where("<no entry>", 0), turns=[])
_IMPROVISED = Where("<improvised>", 0)


class SessionCast:
    session: Session
    """Set afterwards, since a session cannot be made without its primary's player."""

    def __init__(
        self,
        scenario: Scenario,
        name: str,
        settings: Settings,
        outside: OutsideAgents,
        library: Library,
    ) -> None:
        self.outside, self._locked = outside, frozenset(library.projects.agent_ids)
        if not scenario.document.agents:
            scenario = nothing_loaded().scenario
        self._scenario, self._improvises = scenario, settings.improvise
        self._scripts = ScriptedCast(scenario, name, library.played_parts, settings.seed, _NO_ENTRY)
        self.primary = self._player(self._scripts.primary, self._names(None, name, name))

    def agent_name(self, role: str) -> str:
        if (agent := self.outside.agents.get(role)) and "config" in agent.keys:
            return agent.entry.agent_name or role
        return self._scripts.agent_name(role)

    def player(self, member: Member, agent_name: str, *, is_copy: bool) -> Player:
        script = self._scripts.player(member, agent_name, is_copy=is_copy)
        names = self._names(member.alias, SELF if is_copy else member.role, agent_name)
        player = self._player(script, names, is_improvised=isinstance(member, ImprovisedMember))
        if script.entry is not _NO_ENTRY or player.improvises or player.played_by():
            return player
        if is_copy:
            entry = self._scripts.primary.entry
            problem = f'copies of the coordinator need an entry "{SELF}"'
            raise ScenarioError.at(member.where if entry is _NO_ENTRY else entry.where, problem)
        problem = f"has no function, and no entry in the scenario {quoted(self._scenario.name)}"
        raise ScenarioError.at(member.where, f"{quoted(member.role)} {problem}")

    def successor(self, child: Thread) -> Player:
        """The player for a thread that an earlier cast began. Without an entry, it improvises."""
        member = ImprovisedMember(child.role, _IMPROVISED, child.alias)
        return roster.player_for(self.session, member, child.agent)

    def _player(
        self, script: ScriptedPlayer, names: list[str], *, is_improvised: bool = False
    ) -> "_ThreadPlayer":
        lacks_entry = script.entry is _NO_ENTRY or self._scenario is nothing_loaded().scenario
        is_locked = not self._locked.isdisjoint(names)
        improvises = lacks_entry and (is_improvised or is_locked or self._improvises)
        return _ThreadPlayer(self, script, names, improvises=improvises)

    def _names(self, alias: str | None, role: str, agent_name: str) -> list[str]:
        """The names under which a thread can be taken over, from its alias to its entry's key."""
        names = [alias] if alias else []
        if alias not in self._scenario.document.agents:
            names += [SELF] if role == SELF else [canonical(role), canonical(agent_name)]
            names.append(self._scenario.key_for(role) or ANY_AGENT)
        return names


class _ThreadPlayer(Player):
    """Picks a thread's player anew for each message, as an agent can be taken over at any time."""

    def __init__(
        self, cast: SessionCast, script: ScriptedPlayer, names: list[str], *, improvises: bool
    ) -> None:
        self.improvises = improvises
        self._cast, self._script, self._names = cast, script, names

    def played_by(self) -> OutsideAgent | None:
        return next(filter(None, map(self._cast.outside.find, self._names)), None)

    def begin(self, seen: Seen) -> Moves:
        agent, script = self.played_by(), self._script
        if agent:
            self._cast.outside.messaged.add(agent.name)
        if agent or script.entry.outside:
            script.taken.update(map(id, script.entry.turns or ()))  # Replaced, and so not unused.
            moves = script.begin_empty(seen, (agent or script.entry).where)
            thread = self._cast.session.threads[seen.thread_id]
            turns = self._cast.outside.turns
            return OutsideTurn(turns, thread, seen, moves, script.index, self.played_by)
        if self.improvises:
            return Improviser(seen, _IMPROVISED, script.seed, ends_turn=True)
        return script.begin(seen)

    def progress(self) -> Json:
        return self._script.progress()

    def resume(self, progress: Json) -> None:
        self._script.resume(progress)

    def answers_late_reports(self) -> bool:
        """A script or a function has planned its waits. A person decides when the report comes."""
        agent = self.played_by()
        return agent.by_hand if agent else self._script.entry.outside

    def grade(self, iteration: int) -> Grade:
        agent = self.played_by()
        return self._script.grade(iteration, agent.entry if agent and agent.entry.grades else None)
