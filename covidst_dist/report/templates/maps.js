"use strict";
const data = JSON.parse(document.getElementById("map-data").textContent);
const slider = document.querySelector(".slider input");
const tooltip = document.getElementById("tooltip");
const areaCount = data.names.length;
const PIXELS = 1200;
const TALLEST = 620;

function unpack(text, Type) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Type(bytes.buffer);
}

const zoom = PIXELS / Math.max(data.outlines.width, data.outlines.height);

function buildPaths({ points, ringSizes, ringAreas }) {
  const paths = data.names.map(() => new Path2D());
  const xy = unpack(points, Uint16Array);
  const areas = unpack(ringAreas, Uint32Array);
  let at = 0;
  unpack(ringSizes, Uint32Array).forEach((size, ring) => {
    const path = paths[areas[ring]];
    for (let i = 0; i < size; i++, at += 2) {
      path[i ? "lineTo" : "moveTo"](xy[at] * zoom, xy[at + 1] * zoom);
    }
  });
  return paths;
}

function hatching(context) {
  const tile = Object.assign(document.createElement("canvas"), { width: 10, height: 10 });
  const pen = tile.getContext("2d");
  pen.lineWidth = 2;
  pen.stroke(new Path2D("M0 0L10 10"));
  return context.createPattern(tile, "repeat");
}

const paths = buildPaths(data.outlines);
const observed = unpack(data.observed, Uint8Array);

function isObserved(area, week) {
  const cell = week * areaCount + area;
  return (observed[cell >> 3] >> (cell & 7)) & 1;
}

class AreaMap {
  constructor(canvas) {
    this.canvas = canvas;
    this.layer = data.layers[canvas.dataset.layer];
    this.codes = unpack(this.layer.codes, this.layer.size === 1 ? Uint8Array : Uint16Array);
    this.isWeekly = this.codes.length > areaCount;
    canvas.width = Math.ceil(data.outlines.width * zoom);
    canvas.height = Math.ceil(data.outlines.height * zoom);
    canvas.style.maxWidth = `${(TALLEST * canvas.width) / canvas.height}px`;
    this.context = canvas.getContext("2d");
    canvas.addEventListener("pointermove", (event) => this.point(event));
    canvas.addEventListener("pointerleave", () => (tooltip.hidden = true));
  }

  get week() {
    return this.isWeekly ? slider.valueAsNumber : 0;
  }

  value(area) {
    const code = this.codes[this.week * areaCount + area];
    if (code === 256 ** this.layer.size - 1) return null;
    return this.layer.distinct?.[code] ?? this.layer.low + this.layer.step * code;
  }

  hasCount(area) {
    if (this.isWeekly) return isObserved(area, this.week);
    return data.weeks.some((_, week) => isObserved(area, week));
  }

  draw() {
    const { canvas, context, layer } = this;
    const hatch = hatching(context);
    context.clearRect(0, 0, canvas.width, canvas.height);
    // Borders thin out on crowded maps, where they would hide the colours.
    context.lineWidth = Math.min(1, 15 / Math.sqrt(areaCount));
    context.strokeStyle = "#667";
    context.lineJoin = "round";
    paths.forEach((path, area) => {
      const value = this.value(area);
      if (value !== null) {
        context.fillStyle = layer.colours[layer.breaks.filter((edge) => value >= edge).length];
        context.fill(path, "evenodd");
      }
      if (value === null || !this.hasCount(area)) {
        context.fillStyle = hatch;
        context.fill(path, "evenodd");
      }
      context.stroke(path);
    });
  }

  describe(area) {
    const value = this.value(area);
    if (value === null) return "no value";
    const percent = Math.round(100 * value);
    const reading = {
      ratio: Math.exp(value).toFixed(2),
      difference: value.toPrecision(3),
      amount: value.toLocaleString("en"),
      share: `${(100 * value).toPrecision(3)}%`,
      probability: percent > 99 ? "over 99%" : percent < 1 ? "under 1%" : `${percent}%`,
      category: this.layer.labels[Math.round(value)],
    }[this.layer.kind];
    return this.hasCount(area) ? reading : `${reading} (no count: from the model alone)`;
  }

  point({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const x = ((clientX - box.left) * this.canvas.width) / box.width;
    const y = ((clientY - box.top) * this.canvas.height) / box.height;
    const area = paths.findLastIndex((path) => this.context.isPointInPath(path, x, y, "evenodd"));
    tooltip.hidden = area < 0;
    if (area < 0) return;
    tooltip.textContent = `${data.names[area]}\n${this.describe(area)}`;
    tooltip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - 290))}px`;
    tooltip.style.top = `${clientY + 14}px`;
  }
}

const maps = [...document.querySelectorAll("canvas")].map((canvas) => new AreaMap(canvas));

function showWeek() {
  document.querySelector(".slider output").textContent = data.weeks[slider.valueAsNumber];
  maps.filter((map) => map.isWeekly).forEach((map) => map.draw());
}

maps.filter((map) => !map.isWeekly).forEach((map) => map.draw());
if (slider) {
  slider.addEventListener("input", showWeek);
  showWeek();
}
