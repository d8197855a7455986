"""Brings a store up to date with study folders.

Every step compares what the store holds with what the folder says, and writes the difference. So the
same code logs a running study, mends what a kill left, and rebuilds a lost store.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from knndt.errors import UserError
from knndt.store.damage import DamagedFile
from knndt.store.folder import FinishedStudy, StudyFolder
from knndt.store.privacy import record_without_rows, trial_without_rows, without_rows
from knndt.store.repair import find_damage
from knndt.tracking import descriptions, runs, views
from knndt.tracking.artifacts import artifacts_of
from knndt.tracking.connect import explain, explain_missing_files, open_store, took_long
from knndt.tracking.descriptions import ExperimentIds
from knndt.tracking.destination import Destination
from knndt.tracking.experiments import ABLATIONS, LEADERBOARD, Experiments, logged_tag, trials_of
from knndt.tracking.logging_bar import number_of_runs
from knndt.tracking.older_ui import links_for
from knndt.tracking.outcome import Outcome
from knndt.tracking.provenance import tag_with_provenance
from knndt.tracking.run_updates import RunUpdates
from knndt.tracking.standings import update_standings
from knndt.tracking.store import BEST_OF_SIZE, KEY, NOTE, SUPERSEDED, VERSION, Run, Store, StoredRun

ATTEMPTS = 3
# Two workspaces that log one study to a server each remove duplicate runs, even one in mid-write.
ATTEMPTS_BESIDE_A_WRITER, RUN_WAS_REMOVED = 20, "must be in the 'active' state"


class Projector:
    def __init__(
        self,
        destination: Destination,
        thorough: bool = False,
        watch: Callable[[Outcome], None] = lambda _: None,
    ) -> None:
        """A thorough one trusts no earlier check, and looks for every artifact. `watch` follows it."""
        self._watch = watch
        self._destination = destination
        self._thorough = thorough
        self._open: Store | None = None
        self._sent: dict[str, int] = {}  # study to how many of its trials the open store is known to hold
        self._written: set[str] = set()
        self._held_back: set[str] = set()
        self._damage: dict[Path, str] = {}
        self._logged: dict[str, int] = {}
        self._without_files: str | None = None  # it lasts, since only `sync` looks for missing files
        self.error: str | None = None  # why the last call failed
        self.timed_out = False  # whether the last failure came after a long wait

    @property
    def outcome(self) -> Outcome:
        return Outcome(
            self.error or self._without_files,
            sorted(self._held_back),
            len(self._written),
            list(self._damage.values()),
            dict(self._logged),
        )

    def _advance(self, study: str, logged: int) -> None:
        self._logged[study] = max(logged, self._logged.get(study, 0))
        self._note_missing_files()
        self._watch(replace(self.outcome, error=self._without_files))

    def _note_missing_files(self) -> None:
        if self._open and self._open.files_failure and not self._without_files:
            self._without_files = explain_missing_files(self._destination, self._open.files_failure)

    def publish(self, folders: Collection[StudyFolder]) -> None:
        """Never raises: a failure is in `outcome` until a later call succeeds."""
        self._attempt(lambda: self._publish(folders))

    def publish_report(self, run: Run) -> None:
        def work() -> None:
            experiment_id = Experiments(self._store).ready(LEADERBOARD).id
            self._updates.put(experiment_id, [run], self._updates.find(experiment_id, runs.REPORTS))

        self._attempt(work)

    def close(self) -> None:
        if self._open:
            with suppress(Exception):
                self._open.close()
        self._open = None
        self._sent.clear()

    @property
    def _store(self) -> Store:
        self._open = self._open or open_store(self._destination)
        return self._open

    @property
    def _updates(self) -> RunUpdates:
        return RunUpdates(self._store, self._thorough, self._written)

    def _attempt(self, work: Callable[[], None]) -> None:
        """A dropped connection, or a figure that is being redrawn, gets another try. A long wait does not."""
        for attempt in count(1):
            try:
                with self._destination.lock():
                    work()
            except Exception as error:
                self._note_missing_files()
                self.error = explain(self._destination, error, "run `knndt sync`")
                self.close()
                self.timed_out = took_long(self._destination, error)
                allowed = ATTEMPTS_BESIDE_A_WRITER if RUN_WAS_REMOVED in str(error) else ATTEMPTS
                if self.timed_out or attempt >= allowed:
                    return
            else:
                self._note_missing_files()
                self.error = None
                return

    def _publish(self, folders: Collection[StudyFolder]) -> None:
        experiments = Experiments(self._store)
        if self._destination.backend == "http" and not self._sent:
            experiments.try_writing(LEADERBOARD)
        changed = set()
        for folder in folders:
            self._damage.pop(folder.path, None)
            budgets: list[FinishedStudy] = []
            with self._noting(UserError, folder):
                budgets = self._sound_budgets(folder)
            if not folder.has_record:
                continue
            with self._noting(DamagedFile, folder):  # the trials may be sound where the results are not
                self._publish_trials(experiments, folder, budgets[-1] if budgets else None)
            if budgets and folder.path not in self._damage:
                with self._noting(DamagedFile, folder):  # the explorer reads the trials
                    self._publish_results(experiments, budgets)
                    changed.add(folder.record.dataset)
                self._advance(folder.record.id, number_of_runs(budgets[-1]))
        if changed or views.tag(views.LEADERBOARD) not in experiments.ready(LEADERBOARD).tags:
            update_standings(self._store, self._destination, changed)

    @contextmanager
    def _noting(self, kind: type[UserError], folder: StudyFolder) -> Iterator[None]:
        try:
            yield
        except kind as damage:
            self._damage.setdefault(folder.path, str(damage))

    def _sound_budgets(self, folder: StudyFolder) -> list[FinishedStudy]:
        """The study as of each finished budget. A damaged file must never replace a store's sound copy."""
        if self._thorough and (damage := find_damage(folder)):
            raise damage
        if not (folder.record and (latest := folder.finished())):
            return []
        earlier = [folder.as_of(files) for files in folder.budgets() if files.trials < latest.result.trials]
        for study in (*earlier, latest):
            study.files.check()
        return [*earlier, latest]

    def _publish_trials(
        self, experiments: Experiments, folder: StudyFolder, study: FinishedStudy | None
    ) -> None:
        record, role = folder.record, trials_of(folder.record.dataset)
        places = experiments.places(record.dataset)
        self._advance(record.id, 0)
        experiments.tag(role, views.of_trials(record))
        # Another workspace may be logging the same study, and its check says nothing about our writes.
        checker, _, number = experiments.ready(role).tags.get(logged_tag(record.id), "").partition(" ")
        checked = int(number) if checker == record.created.isoformat() and not self._thorough else 0
        if record.id in self._sent:
            self._send_trials(folder, places, self._sent[record.id], {})
        elif not checked or folder.trials(checked):
            self._mend_trials(folder, places)
        if study and (study.result.trials != checked or not self._has_sizes(experiments, role, study)):
            stored = (
                self._updates.find(places.trials, record.id)
                if self._thorough
                else self._mend_trials(folder, places)
            )
            self._mark_sizes(study, places, stored)
            experiments.tag(role, views.of_sizes(study))
            experiments.tag(
                role, {logged_tag(record.id): f"{record.created.isoformat()} {study.result.trials}"}
            )

    def _has_sizes(self, experiments: Experiments, role: str, study: FinishedStudy) -> bool:
        return views.of_sizes(study).keys() <= experiments.ready(role).tags.keys()

    def _mark_sizes(self, study: FinishedStudy, places: ExperimentIds, stored: dict[str, StoredRun]) -> None:
        keys = [runs.trial_key(trial.number) for trial in views.best_of_each_size(study)]
        if not stored.keys() >= set(keys):
            stored = self._updates.find(places.trials, study.record.id)
        self._store.tag_runs([stored[key] for key in keys], {BEST_OF_SIZE: str(study.result.trials)})

    def _mend_trials(self, folder: StudyFolder, places: ExperimentIds) -> dict[str, StoredRun]:
        """Returns the runs that were there before."""
        stored = self._updates.find(places.trials, folder.record.id)
        whole = {key for key, run in stored.items() if run.ended and run.active and not self._thorough}
        first_gap = next(number for number in count() if runs.trial_key(number) not in whole)
        self._send_trials(folder, places, first_gap, stored)
        return stored

    def _send_trials(
        self, folder: StudyFolder, places: ExperimentIds, start: int, stored: dict[str, StoredRun]
    ) -> None:
        trials, record = folder.trials(start), folder.record
        if not self._destination.takes_rows:
            trials, record = list(map(trial_without_rows, trials)), record_without_rows(record)
        wanted, size = runs.of_trials(trials, record, places), self._store.batch_size
        tag_with_provenance(wanted, folder, with_command=False)  # thousands of copies would weigh on the disk
        for first in range(0, len(wanted), size):
            self._updates.put(places.trials, wanted[first : first + size], stored)
            self._advance(record.id, start + min(first + size, len(wanted)))
        self._sent[folder.record.id] = start + len(trials)

    def _publish_results(self, experiments: Experiments, budgets: Sequence[FinishedStudy]) -> None:
        destination = self._destination
        files = [artifacts_of(study, destination.takes_rows) for study in budgets]
        shown = budgets if destination.takes_rows else list(map(without_rows, budgets))
        study, record = shown[-1], shown[-1].record
        places = experiments.places(record.dataset)
        self._held_back |= files[-1].held_back
        if not destination.is_own and (larger := self._taken_further(study, places)):
            destination.keep_run_id(study.folder, larger.id)
            return
        wanted = [
            runs.of_study(own, places, sent, superseded=own is not study)
            for own, sent in zip(shown, files, strict=True)
        ]
        tag_with_provenance(wanted, study.folder)
        (*_, run_id), others = self._updates.put_once(places.leaderboard, record.id, wanted)
        # These hold a model that somebody may have registered, so they are never removed.
        if unmarked := [run for run in others if run.active and not SUPERSEDED.items() <= run.tags.items()]:
            self._store.tag_runs(unmarked, {**SUPERSEDED, VERSION: ""})
        self._link_explorer(study, places, run_id)
        destination.keep_run_id(study.folder, run_id)
        ablations = runs.of_ablations(study, places, run_id)
        tag_with_provenance(ablations, study.folder)
        self._store.remove(self._updates.put_once(places.ablations, record.id, ablations)[1])
        if ablations:
            experiments.tag(ABLATIONS, views.of_ablations(record) | {NOTE: descriptions.of_ablations(places)})

    def _link_explorer(self, study: FinishedStudy, places: ExperimentIds, run_id: str) -> None:
        """The link holds the run's own id, so it comes second. A description that a user wrote stays."""
        before, after = (
            links_for(self._store.release, descriptions.of_study(study, places, own))
            for own in (None, run_id)
        )
        if self._store.run_tags(run_id).get(NOTE) == before:
            run = self._updates.find(places.leaderboard, study.record.id)[runs.study_key(study.result.trials)]
            self._store.tag_runs([run], {NOTE: after})

    def _taken_further(self, study: FinishedStudy, places: ExperimentIds) -> StoredRun | None:
        """The run of another workspace that gave the same study a larger budget."""
        for run in self._store.find(places.leaderboard, study.record.id):
            kind, _, trials = run.tags[KEY].partition("/")
            if kind == "study" and int(trials) > study.result.trials and run.ended and run.active:
                return run
        return None
