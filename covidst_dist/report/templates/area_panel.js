// The chosen area's value on every map, and its curve.
const panel = document.getElementById("area");
const PLOT = { width: 480, height: 150 };

function figure(tag, attributes, text = "") {
  const made = document.createElementNS(panel.querySelector("svg").namespaceURI, tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.textContent = text;
  return made;
}

function roundValues(low, high) {
  const decade = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = decade * [1, 2, 5, 10].find((each) => each * decade >= (high - low) / 5);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step || 0);
}

function tickValues(low, high) {
  if (!data.curves.isRatio) return roundValues(low, high);
  if (high - low < Math.LN10) return roundValues(Math.exp(low), Math.exp(high));
  const first = Math.floor(low / Math.LN10);
  const decades = Array.from({ length: Math.ceil(high / Math.LN10) - first }, (_, k) => 10 ** (first + k));
  const values = decades.flatMap((decade) => (decades.length > 4 ? [decade] : [decade, 3 * decade]));
  return values.filter((value) => Math.log(value) >= low && Math.log(value) <= high);
}

function drawCurves(area) {
  const [low, high] = data.curves.ranges[area];
  const last = data.weeks.length - 1;
  const x = (week) => (last ? week / last : 0.5) * PLOT.width;
  const y = (share) => (1 - share) * PLOT.height;
  const share = (value) => (value === null ? null : (value - low) / (high - low));
  const points = (series) => {
    const shared = Array.isArray(series);
    if (!shared) series.at ??= decoder(series);
    const heights = data.weeks.map((_, week) => (shared ? share(series[week]) : series.at(area * (last + 1) + week)));
    return heights.flatMap((height, week) => (height === null ? [] : [[x(week), y(height)]]));
  };
  const drawn = [];
  for (const value of tickValues(low, high)) {
    const at = y(share(data.curves.isRatio ? Math.log(value) : value));
    const label = value.toLocaleString("en", { maximumSignificantDigits: 6 });
    drawn.push(figure("path", { class: "grid", d: `M0 ${at}H${PLOT.width}` }));
    drawn.push(figure("text", { class: "left", x: -8, y: at }, label));
  }
  for (const week of new Set([0, last >> 1, last])) {
    drawn.push(figure("text", { x: x(week), y: PLOT.height + 18 }, data.weeks[week]));
  }
  drawn.push(figure("path", { class: "neutral", d: `M${x(state.week)} 0V${PLOT.height}` }));
  for (const { pen, series } of data.curves.lines) {
    const [values, ...edges] = series.map(points);
    const line = figure("g", { class: "line", color: pen.colour, "stroke-dasharray": pen.dashes.join(" ") || "none" });
    for (let k = 0; k < edges.length; k += 2) {
      line.append(figure("polygon", { class: "band", points: [...edges[k], ...edges[k + 1].reverse()] }));
    }
    if (pen.is_joined && values.length > 1) line.append(figure("polyline", { points: values }));
    else line.append(...values.map(([cx, cy]) => figure("circle", { class: "dot", cx, cy, r: 2.2 })));
    drawn.push(line);
  }
  panel.querySelector(".curve").replaceChildren(...drawn);
}

function showArea() {
  const { area, week } = state;
  panel.hidden = area === null;
  if (area === null) return;
  panel.querySelector("h3").textContent = data.names[area];
  const rows = layers.map((layer) => {
    const title = layer.isWeekly ? `${layer.title}, ${data.weeks[week]}` : layer.title;
    return element("tr", {}, element("td", {}, title), element("td", {}, layer.describe(area)));
  });
  panel.querySelector("tbody").replaceChildren(...rows);
  if (data.curves) drawCurves(area);
}
