"""Compares the runs that a store should hold with those that it has, and writes the difference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from knndt.tracking.older_ui import links_for
from knndt.tracking.store import KEY, NOTE, VERSION, Run, Store, StoredRun


def _without_history(run: Run) -> Run:
    """Only a run with a version has metrics that may be corrected."""
    return replace(run, series={}, metrics=run.metrics if VERSION in run.tags else {})


@dataclass(frozen=True)
class RunUpdates:
    store: Store
    thorough: bool  # whether to look for every artifact
    written: set[str]  # gains the id of each run that is written

    def find(self, experiment_id: str, study: str) -> dict[str, StoredRun]:
        """A study's runs by key. Where two writers each made one, both keep the same and remove the other."""
        kept: dict[str, StoredRun] = {}
        duplicates = []
        for run in sorted(self.store.find(experiment_id, study), key=lambda run: (not run.active, run.id)):
            if kept.setdefault(run.tags[KEY], run) is not run:
                duplicates.append(run)
        self.store.remove(duplicates)
        return kept

    def put(self, experiment_id: str, wanted: Sequence[Run], stored: dict[str, StoredRun]) -> list[str]:
        """Write the runs that the store lacks, or holds in part. Returns the ids of all."""
        for run in wanted:
            if NOTE in run.tags:
                run.tags[NOTE] = links_for(self.store.release, run.tags[NOTE])
        pairs = [(run, stored.get(run.tags[KEY])) for run in wanted]
        lacking = [
            # An ended run has its curves, and logging them at another time would add to their history.
            (_without_history(run) if old and old.ended else run, old)
            for run, old in pairs
            if not (old and self._is_whole(run, old))
        ]
        written = self.store.write(experiment_id, lacking)
        self.written.update(written)
        new_ids = {run.tags[KEY]: run_id for (run, _), run_id in zip(lacking, written, strict=True)}
        return [old.id if old else new_ids[run.tags[KEY]] for run, old in pairs]

    def put_once(
        self, experiment_id: str, study: str, wanted: Sequence[Run]
    ) -> tuple[list[str], list[StoredRun]]:
        """The ids of `wanted`, and the study's other runs in the experiment."""
        stored = self.find(experiment_id, study)
        ids = self.put(experiment_id, wanted, stored)
        if any(run.tags[KEY] not in stored for run in wanted):
            # Another workspace may have been creating them too.
            stored = self.find(experiment_id, study)
            ids = self.put(experiment_id, wanted, stored)
        keys = {run.tags[KEY] for run in wanted}
        return ids, [run for key, run in stored.items() if key not in keys]

    def _is_whole(self, run: Run, stored: StoredRun) -> bool:
        current = stored.ended and stored.active and stored.tags.get(VERSION) == run.tags.get(VERSION)
        return current and (not self.thorough or self.store.holds_artifacts(run, stored))
