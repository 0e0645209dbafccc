"""From a lock to a project: each locked file, and then whatever those files name.

The lock is trusted for what exists and of which kind, so no folder is searched and look-alikes are
never opened. A repository rarely describes its whole account, though. A file that is named but not
locked is read under a made-up id, and a resource that no file describes gets a stand-in.
"""

import codecs
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.ids import derive_id
from emulator.base.text import quoted
from emulator.scenario.folders import SUFFIXES, Files
from emulator.scenario.nodes import Mapping, Node, Scalar, Sequence
from emulator.scenario.projects import paths, references
from emulator.scenario.projects.documents import (
    MARKDOWN_SUFFIXES,
    default_name,
    read_definition_file,
)
from emulator.scenario.projects.includes import INCLUDING_KEYS, with_includes
from emulator.scenario.projects.lock import MAX_AGENT_VERSION, LockEntry, read_lock
from emulator.scenario.projects.model import ID_PREFIXES, Definition, Kind, Project, noun_of
from emulator.scenario.projects.paths import SKILL_FILE
from emulator.scenario.projects.references import SLOTS, Slot, text_in, with_replaced
from emulator.scenario.projects.stand_ins import fit_stand_ins, make_stand_in
from emulator.scenario.snapshots import RecordedFiles


def read_project(lock: Path, files: Files) -> Project:
    """Raises ScenarioError for a lock that is unsound. A definition keeps its own errors."""
    recorded = RecordedFiles(files)
    try:
        entries, warnings = read_lock(recorded.content(lock), str(lock))
    except OSError as error:
        raise ScenarioError.at(Where(str(lock), 0), paths.unreadable(error)) from None
    reader = DefinitionReader(lock.parent, recorded, entries)
    definitions = reader.read_all()
    warnings = sorted({*warnings, *reader.warnings})
    return Project(str(lock), recorded.snapshot(), definitions, warnings, sorted(reader.notes))


class DefinitionReader:
    def __init__(self, root: Path, files: Files, entries: list[LockEntry]) -> None:
        self._root, self._files = root, files
        self._id_salt = min((entry.id for entry in entries), default="")
        """Keeps apart the ids that two projects make up for one path."""
        self._by_id: dict[tuple[Kind, str], Definition] = {}
        self._by_place: dict[Path | str, Definition] = {}
        self._unread: deque[tuple[Definition, Path | str]] = deque()
        self.warnings: set[Problem] = set()
        self.notes: set[Problem] = set()
        for entry in entries:
            body = Mapping(entry.where)
            definition = Definition(entry.kind, entry.id, body, entry.version, is_locked=True)
            self._add(definition, self._place(entry.kind, root, entry.key))

    def read_all(self) -> tuple[Definition, ...]:
        """Read the definitions that are known, and those that they name."""
        while self._unread:
            definition, place = self._unread.popleft()
            try:
                self._read(definition, place)
            except ScenarioError as error:
                definition.errors += error.problems
        fit_stand_ins(list(self._by_id.values()), self._made_up_for)
        return tuple(self._by_id.values())

    def named(self, kind: Kind, place: Path | str, where: Where) -> Definition:
        """The resource that this file, folder or URL defines, whether or not it is locked."""
        if (definition := self._by_place.get(self._identity(place))) is None:
            key = (
                place if isinstance(place, str) else paths.relative(place, self._root, self._files)
            )
            made_up = derive_id(ID_PREFIXES[kind], f"{self._id_salt}/{key}")
            return self._add(Definition(kind, made_up, Mapping(where)), place)
        if definition.kind != kind:
            found, wanted = noun_of(definition.kind), noun_of(kind)
            raise ScenarioError.at(
                where, f"{quoted(str(place))} is no {wanted}, but of the kind {found}"
            )
        return definition

    def _add(self, definition: Definition, place: Path | str) -> Definition:
        """A lock may list one id twice, under the old and the new name of its file."""
        definition = self._by_id.setdefault((definition.kind, definition.id), definition)
        self._by_place[self._identity(place)] = definition
        self._unread.append((definition, place))
        return definition

    def _identity(self, place: Path | str) -> Path | str:
        return place if isinstance(place, str) else paths.identity(place, self._files)

    def _place(self, kind: Kind, folder: Path, written: str) -> Path | str:
        if paths.is_url(written):
            return str(written).rstrip("/")
        path = paths.joined(folder, written)
        return path.parent if kind == "skill" and path.name == SKILL_FILE else path

    def _read(self, definition: Definition, place: Path | str) -> None:
        named_at, noun = definition.where, noun_of(definition.kind)
        stand_in = f"so the {noun} {definition.id} is a stand-in"
        if isinstance(place, str):
            make_stand_in(definition, place.rpartition("/")[2])
            self.notes.add(Problem(named_at, f"a URL is not fetched, {stand_in}"))
            return
        try:
            if definition.kind == "skill":
                self._read_skill(definition, place)
            else:
                self._read_file(definition, place)
        except (FileNotFoundError, NotADirectoryError):
            if not definition.body:
                make_stand_in(definition, default_name(paths.identity(place, self._files)))
                missing = place / SKILL_FILE if definition.kind == "skill" else place
                problem = Problem(named_at, f"{quoted(str(missing))} does not exist, {stand_in}")
                (self.warnings if definition.is_locked else self.notes).add(problem)
            return
        except OSError as error:
            raise ScenarioError.at(Where(str(place), 0), paths.unreadable(error)) from None
        definition.is_stand_in = False
        if not definition.is_locked:
            message = f"{quoted(str(place))} is not in the lock, so its id is made up"
            self.notes.add(Problem(named_at, f"{message}: {definition.id}"))

    def _read_skill(self, skill: Definition, folder: Path) -> None:
        skill.skill_files, notes = paths.read_skill_folder(folder, self._files)
        self.notes.update(notes)
        where, content = Where(str(folder / SKILL_FILE)), skill.skill_files[SKILL_FILE]
        if content.startswith(codecs.BOM_UTF8):
            message = "a byte order mark hides the front matter from the API; save it without one"
            raise ScenarioError.at(where, message)
        name = Scalar.text(paths.identity(folder, self._files).name, where)
        stated = read_definition_file(content, where.file).fields
        skill.body = Mapping(where, [*stated.items(), ("name", stated.get("name") or name)])

    def _read_file(self, definition: Definition, path: Path) -> None:
        file = read_definition_file(self._files.content(path), str(path))
        self.warnings.update(file.warnings)
        definition.body = file.body(definition.kind, paths.identity(path, self._files))
        body: Node = definition.body
        for key in INCLUDING_KEYS if definition.kind == "agent" else ():
            include = partial(with_includes, folder=path.parent, files=self._files)
            body = with_replaced(body, (key,), include)
        for slot in SLOTS.get(definition.kind, ()):
            resolve = partial(self._resolved_slot, definition, path.parent, slot)
            body = with_replaced(body, slot.keys, resolve)
        for file_id in references.file_ids(body) if definition.kind == "deployment" else ():
            definition.needs.append(self._with_id("file", file_id))
        assert isinstance(body, Mapping)
        definition.body = body

    def _resolved_slot(self, owner: Definition, folder: Path, slot: Slot, value: Node) -> Node:
        """A value of the wrong shape stays as it is, for the API's rules to refuse."""
        resolve = partial(self._resolved, owner, folder, slot.kind)
        if slot.is_list and isinstance(value, Sequence):
            return Sequence(value.where, [each for item in value for each in resolve(item)])
        if slot.is_list:
            return value
        if len(resolved := resolve(value)) > 1:
            message = f"{quoted(slot.keys[-1])} takes one file, but {len(resolved)} match"
            raise ScenarioError.at(value.where, message)
        return resolved[0]

    def _resolved(self, owner: Definition, folder: Path, kind: Kind, item: Node) -> list[Node]:
        if literal := references.id_in(item, kind):
            owner.needs.append(target := self._with_id(kind, literal))
            return [with_replaced(item, ("version",), partial(self._existing_version, target))]
        if not (written := text_in(item.get("path") if isinstance(item, Mapping) else item)):
            return [item]
        if references.is_id(kind, written):
            owner.needs.append(target := self._with_id(kind, written))
            return [references.encoded(target, item, is_pinned=False)]
        place = self._place(kind, folder, written)
        is_locked = self._identity(place) in self._by_place
        if is_locked or isinstance(place, str) or not paths.is_glob(written):
            targets = [self.named(kind, place, written.where)]
        else:
            targets = [each for each in self._matching(kind, folder, written) if each is not owner]
        if not targets:
            raise ScenarioError.at(written.where, f"{quoted(written)} matches no {noun_of(kind)}")
        if owner in targets:
            raise ScenarioError.at(written.where, "an agent names itself as {type: self}")
        owner.needs += targets
        return [references.encoded(target, item, is_pinned=True) for target in targets]

    def _matching(self, kind: Kind, folder: Path, pattern: Scalar) -> list[Definition]:
        matches = paths.glob(folder, pattern, self._files)
        places = (self._place(kind, Path(), str(path)) for path in matches)
        return [self.named(kind, each, pattern.where) for each in places if self._is(kind, each)]

    def _is(self, kind: Kind, place: Path | str) -> bool:
        """Whether a glob's match defines a resource of this kind. A glob skips all else."""
        if known := self._by_place.get(self._identity(place)):
            return known.kind == kind
        with suppress(OSError):
            if kind == "skill":
                return SKILL_FILE in self._files.entries(Path(place))
            if (path := Path(place)).suffix.lower() in (*MARKDOWN_SUFFIXES, *SUFFIXES):
                file = read_definition_file(self._files.content(path), str(path))
                return file.kind(paths.identity(path, self._files)) == kind
        return False

    def _with_id(self, kind: Kind, record_id: Scalar) -> Definition:
        key = kind, str(record_id)
        if key not in self._by_id:
            self._by_id[key] = Definition(*key, Mapping(record_id.where))
            make_stand_in(self._by_id[key], str(record_id))
            message = f"no file describes the {noun_of(kind)} {record_id}, so it is a stand-in"
            self.notes.add(Problem(record_id.where, message))
        return self._by_id[key]

    def _made_up_for(self, kind: Kind, owner: Definition) -> Definition:
        return self._with_id(kind, Scalar.text(derive_id(ID_PREFIXES[kind], owner.id), owner.where))

    def _existing_version(self, target: Definition, pin: Node) -> Node:
        """The lock decides an agent's latest version, since applications read it there."""
        if target.kind != "agent" or not isinstance(pin, Scalar) or type(pin.value) is not int:
            return pin
        latest = int(target.version or 1)
        if pin.value <= latest:
            return pin
        if not target.is_locked and pin.value <= MAX_AGENT_VERSION:
            target.version = str(pin.value)
            return pin
        message = f"version {pin} of {target.id} is newer than the lock, so {latest} stands in"
        self.notes.add(Problem(pin.where, message))
        return Scalar(str(latest), pin.where, latest)
