"""Our experiments in a store: the leaderboard, the ablations, and each dataset's trials."""

from collections.abc import Mapping

from knndt.errors import UserError
from knndt.tracking.descriptions import ExperimentIds
from knndt.tracking.older_ui import tag_for
from knndt.tracking.store import ROLE, Experiment, Store

LEADERBOARD = "knndt leaderboard"
ABLATIONS = "knndt ablations"
REGISTERED = "knndt registered models"
LONGEST_NAME = 250


def trials_of(dataset: str) -> str:
    return f"knndt trials: {dataset}"[:LONGEST_NAME]


def logged_tag(study: str) -> str:
    """Says how many of a study's trials were last seen whole, so that a rerun need not list them."""
    return f"knndt.logged.{study}"


class Experiments:
    """What the store held when this was made, and what was changed through it since."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.known = store.experiments()

    def ready(self, role: str) -> Experiment:
        """The experiment, created if it is missing and restored if it was deleted."""
        if role not in self.known:
            self._store.create_experiment(role)
        elif not self.known[role].active:
            self._store.restore_experiment(self.known[role].id)
        else:
            return self.known[role]
        self.known = self._store.experiments()
        if role not in self.known:
            raise UserError(
                f"another program or login has an experiment named '{role}' there. Rename that one, or get "
                "experiments of your own with another --experiment-prefix."
            )
        return self.known[role]

    def places(self, dataset: str) -> ExperimentIds:
        leaderboard, ablations = self.ready(LEADERBOARD).id, self.ready(ABLATIONS).id
        return ExperimentIds(leaderboard, self.ready(trials_of(dataset)).id, ablations)

    def try_writing(self, role: str) -> None:
        """So that a login that may not write there is refused before it has logged thousands of trials."""
        experiment = self.ready(role)
        self._store.tag_experiment(experiment.id, {ROLE: experiment.tags[ROLE]})

    def tag(self, role: str, tags: Mapping[str, str | None]) -> None:
        """Write those of the tags that differ. None removes one."""
        experiment = self.ready(role)
        wanted = {key: value and tag_for(self._store.release, key, value) for key, value in tags.items()}
        changes = {key: value for key, value in wanted.items() if experiment.tags.get(key) != value}
        if changes:
            self._store.tag_experiment(experiment.id, changes)
            now = {key: value for key, value in (experiment.tags | changes).items() if value is not None}
            self.known[role] = experiment._replace(tags=now)
