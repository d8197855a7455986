// The trial explorer. reporting/explorer.py packs what is unpacked here.
// Users' text only ever becomes a text node.

const PAGE_ROWS = 10;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(colour) {
  return element("span", { className: "swatch", style: `background: ${colour}` });
}

function menu(label, texts, chosen, onChoice) {
  const select = element("select", { ariaLabel: label }, ...texts.map((text) => new Option(text)));
  select.selectedIndex = chosen;
  select.onchange = () => onChoice(select.selectedIndex);
  return element("label", {}, `${label} `, select);
}

function rounded(value) {
  if (Number.isNaN(value)) return "";
  return Math.abs(value) >= 1000 && Math.abs(value) < 1e12 ? value.toFixed(0) : value.toPrecision(4);
}

function unpack(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length).map((_, place) => letters.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

// A column has a label, a number for each trial to sort and plot by (NaN for none), and a text for each.
async function readStudy({ about, scores, curves }) {
  const study = await unpack(about).json();
  const count = study.trials;
  const table = new Float32Array(await unpack(scores).arrayBuffer());
  const points = new (study.classes ? Uint8Array : Float64Array)(await unpack(curves).arrayBuffer());
  study.all = Array.from({ length: count }, (_, trial) => trial);
  study.number = { label: "trial", values: study.all, text: (trial) => `${trial === study.winner ? "winner: " : ""}${trial}` };
  study.error = {
    label: "error",
    values: study.all.map((trial) => (trial in study.errors ? 0 : NaN)),
    text: (trial) => study.errors[trial] ?? "",
  };
  study.metrics.forEach((metric, place) => {
    metric.values = table.subarray(place * count, (place + 1) * count);
    metric.text = (trial) => rounded(metric.values[trial]);
  });
  for (const setting of study.settings) {
    setting.values = setting.places.map((place) => (place < 0 ? NaN : (setting.numbers?.[place] ?? place)));
    setting.text = (trial) => setting.texts[setting.places[trial]] ?? "";
  }
  study.varied = study.settings.filter((setting) => setting.texts.length > 1 || setting.places.includes(-1));
  const length = points.length / count / 2;
  study.series = (trial) =>
    [2 * trial, 2 * trial + 1].map((row) =>
      Array.from(points.subarray(row * length, (row + 1) * length), (point) => point / (study.classes?.steps ?? 1)),
    );
  return study;
}

function summary(study, trial) {
  const settings = study.settings.filter((one) => one.places[trial] >= 0).map((one) => `${one.name}=${one.text(trial)}`);
  const scores = study.metrics.slice(0, 2).map((one) => `${one.label} ${one.text(trial)}`);
  return [scores.join(", "), settings.join(", ")].filter(Boolean).join("; ");
}

class Explorer {
  constructor(root, studies) {
    this.parts = Object.fromEntries([...root.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
    this.parts.waiting.remove();
    this.parts.page.hidden = false;
    this.studies = studies;
    this.picks = [];
    this.scatter = new Frame(this.parts.scatter);
    this.marks = new Bokeh.ColumnDataSource({ data: { x: [], y: [], colour: [] } });
    const { classes } = studies[0];
    this.parts.subject.textContent = classes ? `Curves: ${classes.subject}; dashed: chance.` : "Curves: in bins of the actual value; dashed: perfect.";
    this.curves = curvePlots(classes);
    for (const { plot } of this.curves) new Frame(this.parts.curves.appendChild(element("div"))).show(() => plot);
    this.open(studies[0]);
    this.toggle(studies[0], studies[0].winner);
  }

  open(study) {
    const named = (name) => study.varied.find((setting) => setting.name === name);
    const across = [...study.varied, study.number, ...study.metrics];
    const hues = study.varied.filter((setting) => setting.texts.length <= COLOURS.length);
    Object.assign(this, { study, x: named(study.complexity) ?? across[0], y: study.metrics[0], tests: new Map() });
    this.hue = hues.find((setting) => setting.name === study.colourBy) ?? hues.find((setting) => setting !== this.x);
    const choice = (label, key, columns) =>
      menu(label, columns.map((column) => column?.label ?? "nothing"), columns.indexOf(this[key]), (place) => {
        this[key] = columns[place];
        this.drawScatter();
      });
    const models = menu("Model", this.studies.map((one) => one.model), this.studies.indexOf(study), (place) => this.open(this.studies[place]));
    this.parts.axes.replaceChildren(
      ...(this.studies.length > 1 ? [models] : []),
      choice("Plot", "y", study.metrics),
      choice("against", "x", across),
      choice("coloured by", "hue", [undefined, ...hues]),
    );
    this.parts.filters.replaceChildren(...study.varied.map((setting) => this.settingFilter(setting)), this.scoreFilter());
    this.sortBy(study.metrics[0], study.metrics[0].lowerIsBetter);
    this.drawScatter();
  }

  settingFilter(setting) {
    if (setting.numbers) return element("span", {}, `${setting.label} `, ...this.limits(setting.label, () => setting).fields);
    return menu(setting.label, ["any", ...setting.texts], 0, (place) =>
      this.filter(setting, (trial) => !place || setting.places[trial] === place - 1),
    );
  }

  scoreFilter() {
    let [metric] = this.study.metrics;
    const { fields, apply } = this.limits("score", () => metric);
    const which = menu("Score", this.study.metrics.map((one) => one.label), 0, (place) => {
      metric = this.study.metrics[place];
      apply();
    });
    return element("span", {}, which, " ", ...fields);
  }

  limits(label, column) {
    const [low, high] = ["from", "to"].map((end) => element("input", { type: "number", step: "any", placeholder: end, ariaLabel: `${label} ${end}` }));
    const apply = () => {
      const { values } = column();
      // Scores have single precision, in which 0.96 is a little less than 0.96.
      const [least, most] = [low, high].map((end) => (values instanceof Float32Array ? Math.fround(end.valueAsNumber) : end.valueAsNumber));
      this.filter(low, (trial) => (!low.value || values[trial] >= least) && (!high.value || values[trial] <= most));
    };
    low.oninput = high.oninput = apply;
    return { fields: [low, " ", high], apply };
  }

  filter(key, test) {
    this.tests.set(key, test);
    this.list();
    this.drawScatter();
  }

  // Trials without a value come last either way. Among equals, the winner comes first.
  sortBy(column, ascending) {
    const { values } = column;
    const { all, winner } = this.study;
    const order = (a, b) => isNaN(values[a]) - isNaN(values[b]) || (ascending ? 1 : -1) * (values[a] - values[b]) || (b === winner) - (a === winner);
    Object.assign(this, { sorted: all.slice().sort(order), sortedBy: column, ascending });
    this.list();
  }

  list() {
    const tests = [...this.tests.values()];
    this.shown = this.sorted.filter((trial) => tests.every((test) => test(trial)));
    this.drawTable(0);
  }

  pickOf(study, trial) {
    return this.picks.find((pick) => pick.study === study && pick.trial === trial);
  }

  toggle(study, trial) {
    const old = this.pickOf(study, trial);
    const colour = PICK_COLOURS.find((one) => this.picks.every((pick) => pick.colour !== one)) ?? `hsl(${(trial * 137) % 360}, 60%, 45%)`;
    this.picks = old ? this.picks.filter((pick) => pick !== old) : [...this.picks, { study, trial, colour, series: study.series(trial) }];
    for (const { overlay } of this.curves) overlay(this.picks);
    for (const box of this.parts.table.querySelectorAll("input")) box.checked = Boolean(this.pickOf(this.study, +box.value));
    this.drawMarks();
    this.drawPicks();
  }

  drawPicks() {
    const items = this.picks.map(({ study, trial, colour }) =>
      element(
        "li",
        {},
        swatch(colour),
        element("strong", {}, `${study.model} trial ${trial}${trial === study.winner ? ", the winner" : ""}`),
        `: ${summary(study, trial)} `,
        element("button", { onclick: () => this.toggle(study, trial) }, "Remove"),
        element("br"),
        element("code", {}, `knndt export --study ${study.id} --trial ${trial} -o trial-${trial}`),
      ),
    );
    this.parts.picked.replaceChildren(...items);
    this.parts.lines.replaceChildren(
      ...this.picks.map(({ study, trial, colour }) => element("span", {}, swatch(colour), `${study.model} ${trial}`)),
      ...(this.picks.length < 2 ? [element("span", { className: "note" }, "Click a point or tick a row to add its curves.")] : []),
    );
  }

  drawMarks() {
    const own = this.picks.filter((pick) => pick.study === this.study && this.shown.includes(pick.trial));
    this.marks.data = {
      x: own.map((pick) => positionOf(this.x, pick.trial)),
      y: own.map((pick) => this.y.values[pick.trial]),
      colour: own.map((pick) => pick.colour),
    };
  }

  drawScatter() {
    const { study, x, y, hue } = this;
    const key = hue?.texts.map((text, place) => element("span", {}, swatch(COLOURS[place]), text));
    this.parts.colours.replaceChildren(...(key ?? []));
    this.scatter.show(() => {
      this.marks = new Bokeh.ColumnDataSource();
      this.drawMarks();
      return scatterPlot({
        x,
        y,
        trials: this.shown.slice().reverse(), // the first rows on top
        marks: this.marks,
        colourOf: (trial) => (hue ? (COLOURS[hue.places[trial]] ?? "#ccc") : COLOURS[0]),
        describe: (trial) => element("div", { style: "max-width: 18em" }, `Trial ${trial}: ${summary(study, trial)}`),
        onPick: (trial) => this.toggle(study, trial),
      });
    });
  }

  drawTable(start) {
    const { study, shown } = this;
    const failed = Object.keys(study.errors).length;
    const columns = [study.number, ...study.metrics.slice(0, 2), ...study.varied, ...(failed ? [study.error] : []), ...study.metrics.slice(2)];
    const kind = (column) => (column === study.error || (column.texts && !column.numbers) ? "" : "number");
    const heading = (column) => {
      const isKey = column === this.sortedBy;
      const onclick = () => this.sortBy(column, isKey ? !this.ascending : (column.lowerIsBetter ?? true));
      const ariaSort = isKey ? (this.ascending ? "ascending" : "descending") : null;
      return element("th", { className: kind(column), ariaSort }, element("button", { onclick }, column.label));
    };
    const row = (trial) => {
      const box = element("input", { type: "checkbox", value: trial, ariaLabel: `Pick trial ${trial}`, onchange: () => this.toggle(study, trial) });
      Object.assign(box, { checked: Boolean(this.pickOf(study, trial)), disabled: trial in study.errors });
      return element("tr", {}, element("td", {}, box), ...columns.map((column) => element("td", { className: kind(column) }, column.text(trial))));
    };
    const end = Math.min(start + PAGE_ROWS, shown.length);
    this.parts.table.replaceChildren(
      element("thead", {}, element("tr", {}, element("th"), ...columns.map(heading))),
      element("tbody", {}, ...shown.slice(start, end).map(row)),
    );
    const count = (number) => number.toLocaleString("en");
    const turn = (label, to) => element("button", { disabled: to < 0 || to >= shown.length, onclick: () => this.drawTable(to) }, label);
    this.parts.pager.replaceChildren(
      element("strong", {}, `${count(shown.length)} of ${count(study.trials)} trials${failed ? ` (${count(failed)} failed)` : ""}`),
      turn("Previous", start - PAGE_ROWS),
      element("span", {}, shown.length ? `rows ${count(start + 1)} to ${count(end)}` : "no rows"),
      turn("Next", start + PAGE_ROWS),
    );
  }
}

let library;

async function start(root) {
  library ??= unpack(document.getElementById("library").dataset.packed)
    .text()
    .then((text) => document.head.append(element("script", { text })));
  const studies = await Promise.all([...root.querySelectorAll("template")].map((packed) => readStudy(packed.dataset)));
  await library;
  root.explorer = new Explorer(root, studies);
}

// A report may hold dozens, so each starts when the reader reaches it.
const watcher = new IntersectionObserver((sightings) => {
  for (const { target } of sightings.filter((one) => one.isIntersecting)) {
    watcher.unobserve(target);
    start(target);
  }
});
document.querySelectorAll(".explorer").forEach((root) => watcher.observe(root));
