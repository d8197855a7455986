// The explorer's plots. This is all that knows Bokeh.

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000", "#7b3294", "#8c510a", "#999"];
const PICK_COLOURS = ["#111", "#e41a1c", "#7b3fe4", "#00a6a6", "#8c510a", "#f032e6", "#6b8e00", "#000080"];

// Labels are made as PlainText, since Bokeh would read $$…$$ in a string as TeX.
const model = (name, properties) => new (Bokeh.Models.get(name))(properties);

function newPlot(xLabel, yLabel, options) {
  const plot = Bokeh.Plotting.figure({
    height: 280,
    sizing_mode: "stretch_width",
    tools: "box_zoom,reset",
    toolbar_location: "right",
    ...options,
  });
  plot.toolbar.logo = null;
  plot.toolbar.active_drag = matchMedia("(pointer: coarse)").matches ? null : "auto"; // a finger scrolls
  for (const [axis, label] of [[plot.below[0], xLabel], [plot.left[0], yLabel]]) {
    axis.axis_label = model("PlainText", { text: label });
    axis.axis_label_text_font_style = "normal";
    axis.minor_tick_line_color = null;
  }
  return plot;
}

// Holds one plot at a time. Changes that come while it draws are drawn once, afterwards.
class Frame {
  constructor(place) {
    this.place = place;
    this.drawing = Promise.resolve();
  }

  show(make) {
    this.latest = make;
    return (this.drawing = this.drawing.then(async () => {
      if (this.latest !== make) return;
      const old = this.view;
      this.view = await Bokeh.Plotting.show(make(), this.place);
      old?.model.document.clear();
    }));
  }
}

// A column of names is drawn at their places, and its points are spread out so that they can be told apart.
const positionOf = (column, trial) => column.values[trial] + (column.texts && !column.numbers ? 0.6 * ((trial * 0.618034) % 1) - 0.3 : 0);

function scatterPlot({ x, y, trials, colourOf, marks, describe, onPick }) {
  const plot = newPlot(x.label, `${y.label} (${y.lowerIsBetter ? "lower" : "higher"} is better)`, {
    x_axis_type: x.log ? "log" : "linear",
  });
  if (x.texts && (!x.numbers || x.texts.length <= 8)) {
    const ticks = x.numbers ?? x.texts.map((_, place) => place);
    const axis = plot.below[0];
    axis.ticker = plot.center[0].ticker = model("FixedTicker", { ticks });
    axis.major_label_overrides = new Map(ticks.map((tick, place) => [tick, model("PlainText", { text: x.texts[place].slice(0, 24) })]));
    if (!x.numbers && ticks.length > 4) axis.major_label_orientation = 0.5;
  }
  const drawn = trials.filter((trial) => Number.isFinite(x.values[trial] + y.values[trial]));
  const source = new Bokeh.ColumnDataSource({
    data: {
      x: Float64Array.from(drawn, (trial) => positionOf(x, trial)),
      y: Float64Array.from(drawn, (trial) => y.values[trial]),
      colour: drawn.map(colourOf),
    },
  });
  const at = { x: { field: "x" }, y: { field: "y" } };
  const shape = drawn.length > 5000 ? { marker: "square", size: 3 } : { size: 7 }; // squares paint faster
  const points = plot.scatter({ ...at, source, ...shape, fill_color: { field: "colour" }, fill_alpha: 0.6, line_color: null });
  points.nonselection_glyph = null;
  plot.scatter({ ...at, source: marks, size: 14, fill_color: null, line_color: { field: "colour" }, line_width: 3 });
  const tooltips = (_, { index }) => describe(drawn[index]);
  plot.add_tools(model("HoverTool", { renderers: [points], tooltips, limit: 1, visible: false }));
  plot.add_tools(model("TapTool", { renderers: [points], visible: false }));
  source.selected.properties.indices.change.connect(() => {
    const [index] = source.selected.indices;
    if (index === undefined) return;
    source.selected.indices = [];
    onPick(drawn[index]);
  });
  return plot;
}

// Each plot of curves, and how it gets a line from a trial's two series.
function curvePlots(classes) {
  const evenly = (series) => series.map((_, place) => place / (series.length - 1));
  const unit = { x_range: [-0.02, 1.02], y_range: [-0.02, 1.02] };
  const kinds = classes
    ? [
        ["False-positive rate", "True-positive rate", unit, 1, 0, ([roc]) => [[0, ...evenly(roc)], [0, ...roc]]],
        ["Recall", "Precision", unit, 0, classes.chance, ([, pr]) => [evenly(pr), pr]],
      ]
    : [["Actual", "Mean prediction", {}, 1, 0, (series) => series]];
  return kinds.map(([xLabel, yLabel, ranges, gradient, y_intercept, lineOf]) => {
    const plot = newPlot(xLabel, yLabel, ranges);
    const source = new Bokeh.ColumnDataSource({ data: { xs: [], ys: [], colour: [] } });
    plot.add_layout(model("Slope", { gradient, y_intercept, line_color: "#777", line_dash: "dashed" }));
    plot.multi_line({ xs: { field: "xs" }, ys: { field: "ys" }, source, line_color: { field: "colour" }, line_width: 2 });
    const overlay = (picks) => {
      const lines = picks.map((pick) => lineOf(pick.series));
      source.data = { xs: lines.map(([xs]) => xs), ys: lines.map(([, ys]) => ys), colour: picks.map((pick) => pick.colour) };
    };
    return { plot, overlay };
  });
}

