// The charts. Their style is in attributes, so that a downloaded one looks the same.
// Each is drawn at the width that it has on the page, so that its text keeps its size.
const HEIGHT = 380, LEFT = 44, TOP = 10, BOTTOM = HEIGHT - 42;
const FONT = "12px system-ui, sans-serif";
const FIFTHS = [0, 0.2, 0.4, 0.6, 0.8, 1].map((value) => [value, String(value)]);

// A method's figures at a noise level: on the chosen sequence, or the mean over all.
function figuresOf(method, level = state.level) {
  const overall = data.levels[level].methods[method];
  return state.charted < 0 ? overall : overall.cells[state.charted];
}

// F where masks measure it, and otherwise object recall.
const [F, RECALL] = [{ key: "f_measure", name: "F" }, { key: "object_recall", name: "Object recall" }];
const isMeasured = ({ key }) => figuresOf(0)[key] !== null;
const mainMeasure = () => [F, RECALL].find(isMeasured);

function shortName(method) {
  const name = data.methods[method].replace(/^bgslibrary\./, "");
  return name.length > 18 ? `${name.slice(0, 6)}…${name.slice(-11)}` : name;
}

const ruler = Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), { font: FONT });
const nameWidth = (method) => ruler.measureText(shortName(method)).width;

// Small boxes that cover the line through `points`, for labels to keep clear of.
function boxesAlong(points) {
  return points.slice(1).flatMap(([x, y], i) => {
    const [fromX, fromY] = points[i], steps = Math.ceil(Math.hypot(x - fromX, y - fromY) / 3) || 1;
    return Array.from({ length: steps + 1 }, (_, step) => {
      const [atX, atY] = [fromX + ((x - fromX) * step) / steps, fromY + ((y - fromY) * step) / steps];
      return [atX - 2, atY - 2, atX + 2, atY + 2];
    });
  });
}
const overlap = (box, other) => box[0] < other[2] && other[0] < box[2] && box[1] < other[3] && other[1] < box[3];

class Plot {
  // `ticks` are [value, text]; y always runs from 0 to 1.
  constructor({ width, low, high, ticks, title, xTitle, yTitle, note = "", margin = 14 }) {
    const right = width - margin;
    Object.assign(this, { width, title, note });
    this.x = (value) => LEFT + ((value - low) / (high - low)) * (right - LEFT);
    this.y = (value) => BOTTOM - value * (BOTTOM - TOP);
    this.taken = [];
    this.labels = [];
    this.root = svg("svg", {
      viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": `${yTitle} against ${xTitle}`,
      style: `font: ${FONT}`, fill: "currentColor",
    });
    const grid = { stroke: "currentColor", opacity: 0.1 };
    let labelledUpTo = -Infinity;
    for (const [value, text] of ticks) {
      const x = this.x(value);
      this.root.append(svg("line", { x1: x, x2: x, y1: TOP, y2: BOTTOM, ...grid }));
      const half = ruler.measureText(text).width / 2 + 2;
      if (x - half < labelledUpTo) continue;  // It would overlap the label before it.
      labelledUpTo = x + half;
      this.caption(text, { x, y: BOTTOM + 16 });
    }
    for (const [value, text] of FIFTHS) {
      const y = this.y(value);
      this.root.append(svg("line", { x1: LEFT, x2: right, y1: y, y2: y, ...grid }));
      this.caption(text, { x: LEFT - 6, y: y + 4, "text-anchor": "end" });
    }
    this.caption(xTitle, { x: (LEFT + width - 14) / 2, y: HEIGHT - 6 });
    this.caption(yTitle, { transform: `translate(11 ${(TOP + BOTTOM) / 2}) rotate(-90)` });
  }

  caption(text, place) {
    this.root.append(svg("text", { "text-anchor": "middle", opacity: 0.7, ...place }, text));
  }

  line(points, style) {
    const places = points.map(([x, y]) => [this.x(x), this.y(y)]);
    this.taken.push(...boxesAlong(places));
    const path = places.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`);
    return svg("polyline", { points: path.join(" "), fill: "none", "stroke-linejoin": "round", ...style });
  }

  guide(points, style) {
    this.root.append(this.line(points, { stroke: "currentColor", opacity: 0.4, "stroke-dasharray": "3 4", ...style }));
  }

  // One method's line, and its dots as [x, y, tooltip, failed jobs].
  series(method, line, dots) {
    const group = svg("g", { "data-method": method, fill: colourOf(method) });
    if (line.length) group.append(this.line(line, { stroke: colourOf(method), "stroke-width": 1.8 }));
    for (const [x, y, tip, failed] of dots) {
      const [cx, cy] = [this.x(x), this.y(y)];
      const title = svg("title", {}, `${data.methods[method]}: ${tip}${failed ? `, ${failed} failed` : ""}`);
      group.append(svg("circle", { cx, cy, r: 3.5, stroke: colourOf(method), "fill-opacity": failed ? 0 : 1 }, title));
      this.taken.push([cx - 4, cy - 4, cx + 4, cy + 4]);
    }
    return this.root.appendChild(group);
  }

  // Name a dot at the nearest place that no dot, line or name takes. A distant name gets a pointer.
  // Where there is no such place, the dot's tooltip and colour remain.
  nameDot(group, method, x, y) {
    const width = nameWidth(method), [cx, cy] = [this.x(x), this.y(y)];
    for (const reach of [7, 12, 20, 30, 42, 56, 72, 90]) {
      for (const turn of [0, 6, 9, 3, 11, 1, 7, 5, 10, 2, 8, 4]) {
        const [dx, dy] = [Math.cos((turn * Math.PI) / 6), Math.sin((turn * Math.PI) / 6)];
        const [endX, endY] = [cx + reach * dx, cy + reach * dy];
        const [left, middle] = [endX - (width * (1 - Math.sign(Math.round(dx * 9)))) / 2, endY + 7 * dy];
        const box = [left, middle - 7, left + width, middle + 7];
        const isInside = box[0] > LEFT && box[2] < this.width && box[1] > 0 && box[3] < BOTTOM;
        if (!isInside || this.taken.some((other) => overlap(box, other))) continue;
        const pointer = reach > 12 ? [[cx + 5 * dx, cy + 5 * dy], [endX - 3 * dx, endY - 3 * dy]] : [];
        if (boxesAlong(pointer).some((part) => this.labels.some((label) => overlap(part, label)))) continue;
        this.taken.push(box, ...boxesAlong(pointer));
        this.labels.push(box);
        if (pointer.length) group.append(svg("path", { d: `M${pointer.join(" ")}`, stroke: colourOf(method), opacity: 0.5 }));
        // The outline, in the colour of the page, hides the grid behind the name.
        const outline = { style: "stroke: var(--card, #fff)", "stroke-width": 4, "stroke-linejoin": "round", "paint-order": "stroke" };
        return group.append(svg("text", { x: left, y: middle + 4, ...outline }, shortName(method)));
      }
    }
  }

  // A named dot for each of `dots`, which are [method, x, y, tooltip, line through other points].
  scatter(dots) {
    const groups = dots.map(([method, x, y, tip, line = []]) => this.series(method, line, [[x, y, tip, figuresOf(method).failed]]));
    dots.forEach(([method, x, y], i) => this.nameDot(groups[i], method, x, y));
    return this;
  }

  // Name lines in the right margin, moved apart as far as they must be. `ends` are [group, method, y].
  nameEnds(ends, x) {
    const gap = 13;
    if (ends.length * gap > BOTTOM - TOP) return;
    ends.sort((one, other) => other[2] - one[2]);
    const rows = ends.map(([, , y]) => this.y(y));
    for (let i = 1; i < rows.length; i++) rows[i] = Math.max(rows[i], rows[i - 1] + gap);
    for (let i = rows.length - 1; i >= 0; i--) rows[i] = Math.min(rows[i], (rows[i + 1] ?? BOTTOM + gap) - gap);
    ends.forEach(([group, method, y], i) => group.append(
      svg("line", { x1: this.x(x), y1: this.y(y), x2: this.x(x) + 16, y2: rows[i], stroke: colourOf(method), opacity: 0.4 }),
      svg("text", { x: this.x(x) + 19, y: rows[i] + 4 }, shortName(method)),
    ));
  }
}

function noiseChart(width) {
  const measure = mainMeasure();
  // Gaussian levels share a scale. Other kinds stand side by side, in the order asked for.
  const hasScale = data.levels.every((level) => level.sigma !== null);
  const steps = data.levels.map((level, index) => [hasScale ? level.sigma : index, level.name, index]);
  steps.sort((one, other) => one[0] - other[0]);
  const [low, high] = [steps[0][0], steps.at(-1)[0]];
  const plot = new Plot({
    width, low, high, ticks: steps, margin: 22 + Math.max(0, ...shownMethods().map(nameWidth)),
    xTitle: hasScale ? "Gaussian noise (sigma / 255)" : "Noise", yTitle: measure.name, title: `${measure.name} against noise`,
  });
  const ends = shownMethods().map((method) => {
    const dots = steps.map(([x, name, level]) => {
      const { [measure.key]: score, failed } = figuresOf(method, level);
      return [x, score, `${measure.name} ${score.toFixed(3)} at noise ${name}`, failed];
    });
    return [plot.series(method, dots, dots), method, dots.at(-1)[1]];
  });
  plot.nameEnds(ends, high);
  return plot;
}

const timedMethods = () => shownMethods().filter((method) => figuresOf(method).ms_per_frame > 0 && !figuresOf(method).failed);

function speedChart(width) {
  const { key, name } = mainMeasure();
  const timed = timedMethods().map((method) => ({ method, ms: figuresOf(method).ms_per_frame, score: figuresOf(method)[key] }));
  const logs = timed.map(({ ms }) => Math.log10(ms));
  const [low, high] = [Math.min(...logs) - 0.25, Math.max(...logs) + 0.25];
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power++) {
    for (const digit of high - low > 3 ? [1] : [1, 2, 5]) {
      const ms = Number(`${digit}e${power}`);
      if (Math.log10(ms) >= low && Math.log10(ms) <= high) ticks.push([Math.log10(ms), String(ms)]);
    }
  }
  const plot = new Plot({
    width, low, high, ticks, xTitle: "Milliseconds per frame (log scale)", yTitle: name, title: `${name} against speed`,
    note: "The dashed line is the best score within each time.",
  });
  const front = [];
  for (const { ms, score } of timed.toSorted((one, other) => one.ms - other.ms)) {
    const best = front.at(-1)?.[1];
    if (!(score <= best)) front.push([Math.log10(ms), best ?? score], [Math.log10(ms), score]);
  }
  plot.guide([...front, [high, front.at(-1)[1]]]);
  return plot.scatter(timed.map(({ method, ms, score }, i) => [method, logs[i], score, `${name} ${score.toFixed(3)}, ${ms.toFixed(2)} ms`]));
}

function boxesChart(width) {
  const scaled = (blobs) => Math.log10(1 + 10 * blobs);  // Logarithmic, with a place for 0.
  const dots = shownMethods().filter((method) => figuresOf(method).false_blobs_per_frame !== null).map((method) => {
    const { object_recall: recall, false_blobs_per_frame: blobs } = figuresOf(method);
    return [method, scaled(blobs), recall, `object recall ${recall.toFixed(3)}, ${blobs.toFixed(2)} false blobs per frame`];
  });
  const high = Math.max(1, ...dots.map(([, x]) => x)) + 0.25;
  const ticks = [0, 0.1, 1, 10, 100, 1000, 10000].map((blobs) => [scaled(blobs), String(blobs)]).filter(([x]) => x <= high);
  return new Plot({
    width, low: 0, high, ticks, title: "Objects found and false blobs", xTitle: "False blobs per frame (log scale)",
    yTitle: RECALL.name, note: "The top left is best.",
  }).scatter(dots);
}

function curveChart(width) {
  // The F of a mean precision and a mean recall is not the mean F, so means get no F contours.
  const isMean = state.charted < 0 && data.sequences.length > 1;
  const plot = new Plot({
    width, low: 0, high: 1, ticks: FIFTHS, margin: isMean ? 14 : 38, title: "Precision and recall",
    xTitle: isMean ? "Mean recall" : "Recall", yTitle: isMean ? "Mean precision" : "Precision",
    note: `Dots are the masks, and solid lines other thresholds. ${isMean ? "Choose a sequence to see contours of F." : "Dashed lines are contours of F."}`,
  });
  for (const f of isMean ? [] : [0.2, 0.4, 0.6, 0.8, 0.9]) {
    const least = f / (2 - f);
    const recalls = Array.from({ length: 41 }, (_, i) => least + (1 - least) * (i / 40) ** 2);
    plot.guide(recalls.map((recall) => [recall, (f * recall) / (2 * recall - f)]), { opacity: 0.22 });
    plot.caption(`F ${f}`, { x: plot.x(1) + 5, y: plot.y(least) + 4, "text-anchor": "start", opacity: 0.5 });
    plot.taken.push([plot.x(1), plot.y(least) - 6, width, plot.y(least) + 6]);
  }
  return plot.scatter(shownMethods().map((method) => {
    const { recall, precision, curve, f_measure: f } = figuresOf(method);
    const tip = `recall ${recall.toFixed(3)}, precision ${precision.toFixed(3)}, ${isMean ? "mean " : ""}F ${f.toFixed(3)}`;
    return [method, recall, precision, tip, curve];
  }));
}

function drawCharts() {
  const scope = state.charted < 0 ? "all sequences" : data.sequences[state.charted].name;
  const atLevel = `${scope}, ${data.levels[state.level].label}`;
  const charts = [
    ["noise", noiseChart, scope, mainMeasure() && data.levels.length > 1],
    ["speed", speedChart, atLevel, mainMeasure() && timedMethods().length],
    ["curve", curveChart, atLevel, isMeasured(F)],
    ["boxes", boxesChart, atLevel, isMeasured(RECALL)],
  ];
  // Hide figures first, because that sets the width of the others.
  for (const [name, , , isShown] of charts) find(`#${name}-chart`).hidden = !isShown;
  find("#no-charts").hidden = Boolean(mainMeasure());
  for (const [name, chart, about] of charts) {
    const figure = find(`#${name}-chart`);
    if (figure.hidden) continue;
    const plot = chart(figure.querySelector(".plot").clientWidth);
    figure.querySelector("b").textContent = plot.title;
    figure.querySelector(".note").textContent = plot.note;
    figure.querySelector(".plot").replaceChildren(plot.root);
    figure.querySelector(".muted").textContent = about;
    figure.querySelector("a").href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(plot.root))}`;
  }
}
