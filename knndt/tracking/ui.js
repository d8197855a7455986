// Runs before MLflow's own page under `knndt ui`, and makes our saved views its ordinary state.
//
// MLflow shows a saved view under a banner, and forgets it on a reload or Back. What it does keep is one
// state for each experiment, in localStorage. So a link to one of our views is rewritten to a plain one that
// names the view, and MLflow's reads and writes of that state go to a copy for each view. An MLflow that
// keeps its state elsewhere never asks, and shows its plain table.
(() => {
  // What a new browser would otherwise need two clicks for: runs rather than traces, and no chat panel.
  localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
  localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
  // The fade over a folded description would swallow clicks on its links.
  const style = document.head.appendChild(document.createElement("style"));
  style.textContent = '[data-testid="truncation-gradient"] { pointer-events: none; }';

  const STATE = /^MLflowLocalStorage-.*-ExperimentPage-\["(\d+)"\]-ReactComponentState$/;
  const SHARED = "viewStateShareKey";
  const OWN = "knndtView";
  const FIRST_VIEWS = ["leaderboard", "trials", "ablations"];
  const FRESH_MILLISECONDS = 2000;
  const { getItem, setItem } = Storage.prototype;
  const fetched = {};
  const showing = {}; // by experiment: the view whose state MLflow last read

  // The state that knndt saved for a view, as JSON. Views that users saved are left to MLflow.
  function saved(experiment, view) {
    if (!(Date.now() - fetched[experiment]?.at < FRESH_MILLISECONDS)) {
      const request = new XMLHttpRequest();
      let tags = [];
      try {
        // It waits, because MLflow reads localStorage without a pause.
        request.open("GET", `ajax-api/2.0/mlflow/experiments/get?experiment_id=${experiment}`, false);
        request.send();
        tags = JSON.parse(request.responseText).experiment.tags ?? [];
      } catch {} // MLflow's page will say what is wrong
      fetched[experiment] = { at: Date.now(), tags };
    }
    const tag = fetched[experiment].tags.find(({ key }) => key === `mlflow.sharedViewState.${view}`);
    if (tag?.value.includes('"createdAt": 0,')) return JSON.parse(tag.value).state;
    return tag?.value.includes('"uuid": "knndt"') ? tag.value : undefined; // an older MLflow's is the bare state
  }

  function address() {
    const [path, ...query] = location.hash.split("?");
    const experiment = path.match(/^#\/experiments\/(\d+)(\/runs)?\/?$/)?.[1];
    return { path, experiment, query: new URLSearchParams(query.join("?")) };
  }

  // The view that the address names, else the one that this tab showed last, else the experiment's first.
  function viewOf(experiment) {
    const here = address();
    const named = here.experiment === experiment && here.query.get(OWN);
    const views = [named, sessionStorage[`${OWN}.${experiment}`], ...FIRST_VIEWS];
    const name = views.find((view) => view && saved(experiment, view));
    return name && { name, key: `${OWN}.${experiment}.${name}`, saved: saved(experiment, name) };
  }

  Storage.prototype.getItem = function (key) {
    const experiment = STATE.exec(key)?.[1];
    const view = experiment && (showing[experiment] = viewOf(experiment));
    if (!view) return getItem.call(this, key);
    sessionStorage[`${OWN}.${experiment}`] = view.name;
    // A user's changes last until knndt changes the view.
    const kept = JSON.parse(getItem.call(this, view.key));
    return kept?.saved === view.saved ? kept.state : view.saved;
  };

  Storage.prototype.setItem = function (key, state) {
    const view = showing[STATE.exec(key)?.[1]];
    if (view) setItem.call(this, view.key, JSON.stringify({ saved: view.saved, state }));
    else setItem.call(this, key, state);
  };

  function rewrite() {
    const { path, experiment, query } = address();
    const state = experiment && query.has(SHARED) && saved(experiment, query.get(SHARED));
    if (!state) return false;
    query.set(OWN, query.get(SHARED));
    query.delete(SHARED);
    for (const facet of ["searchFilter", "orderByKey", "orderByAsc"]) query.set(facet, JSON.parse(state)[facet]);
    history.replaceState(history.state, "", `${path}?${query}`);
    return true;
  }

  // MLflow reads the state only on entering an experiment, so another view of the same one needs a new load.
  let last;
  function follow(event) {
    const rewritten = rewrite();
    const { experiment, query } = address();
    const switched = experiment && experiment === last && query.has(OWN) && query.get(OWN) !== showing[experiment]?.name;
    last = experiment;
    if (switched || (rewritten && event === "push")) {
      event?.stopImmediatePropagation?.();
      location.reload();
    }
  }

  addEventListener("popstate", follow);
  const { pushState } = history;
  history.pushState = (...entry) => {
    pushState.apply(history, entry);
    follow("push"); // MLflow's router already holds the address as it was
  };
  follow();
})();
