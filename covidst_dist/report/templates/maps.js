// Draws each canvas from its layer. All maps share one view, one week and one chosen area.
const data = JSON.parse(document.getElementById("map-data").textContent);
const areaCount = data.names.length;
const PIXELS = 1200;
const TALLEST = 620;
// Past this many outlines in all, a map is drawn only once it is in sight.
const DRAWN_AT_ONCE = 20000;

function unpack(text, Type) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Type(bytes.buffer);
}

// A function from a position to its value, or to null if there is none.
function decoder({ codes, size, low, step, distinct }) {
  const numbers = unpack(codes, size === 1 ? Uint8Array : Uint16Array);
  const missing = 256 ** size - 1;
  return (at) => (numbers[at] === missing ? null : (distinct?.[numbers[at]] ?? low + step * numbers[at]));
}

const unit = PIXELS / Math.max(data.outlines.width, data.outlines.height);
const WIDTH = Math.ceil(data.outlines.width * unit);
const HEIGHT = Math.ceil(data.outlines.height * unit);

function buildShapes({ points, ringSizes, ringAreas }) {
  const shapes = data.names.map(() => ({ path: new Path2D(), left: WIDTH, right: 0, top: HEIGHT, bottom: 0 }));
  const xy = unpack(points, Uint16Array);
  const areas = unpack(ringAreas, Uint32Array);
  let at = 0;
  unpack(ringSizes, Uint32Array).forEach((size, ring) => {
    const shape = shapes[areas[ring]];
    for (let i = 0; i < size; i++, at += 2) {
      const [x, y] = [xy[at] * unit, xy[at + 1] * unit];
      shape.path[i ? "lineTo" : "moveTo"](x, y);
      shape.left = Math.min(shape.left, x);
      shape.right = Math.max(shape.right, x);
      shape.top = Math.min(shape.top, y);
      shape.bottom = Math.max(shape.bottom, y);
    }
  });
  return shapes;
}

const shapes = buildShapes(data.outlines);
const observed = unpack(data.observed, Uint8Array);
const state = { scale: 1, left: 0, top: 0, week: data.weeks.length - 1, area: null, isPrinting: false };

function isObserved(area, week) {
  const cell = week * areaCount + area;
  return (observed[cell >> 3] >> (cell & 7)) & 1;
}

function overlaps(shape, left, top, width = 0, height = 0) {
  return shape.right >= left && shape.left <= left + width && shape.bottom >= top && shape.top <= top + height;
}

function texture(context, size, outline) {
  const tile = element("canvas", { width: size, height: size });
  const pen = Object.assign(tile.getContext("2d"), { lineWidth: 2, fillStyle: "white" });
  pen.fill(new Path2D(outline));
  pen.stroke(new Path2D(outline));
  const pattern = context.createPattern(tile, "repeat");
  pattern.setTransform(new DOMMatrix().scale(1 / state.scale));
  return pattern;
}

class Layer {
  constructor(stored) {
    Object.assign(this, stored, { at: decoder(stored) });
  }

  value(area) {
    return this.at((this.isWeekly ? state.week : 0) * areaCount + area);
  }

  hasCount(area) {
    if (this.isWeekly) return isObserved(area, state.week);
    return data.weeks.some((_, week) => isObserved(area, week));
  }

  describe(area) {
    const value = this.value(area);
    if (value === null) return "no value";
    const percent = Math.round(100 * value);
    const reading = {
      ratio: Math.exp(value).toFixed(2),
      difference: value.toPrecision(3),
      amount: value.toLocaleString("en", { maximumSignificantDigits: 6 }),
      share: `${(100 * value).toPrecision(3)}%`,
      probability: percent > 99 ? "over 99%" : percent < 1 ? "under 1%" : `${percent}%`,
      category: this.labels[Math.round(value)],
    }[this.kind];
    return this.hasCount(area) ? reading : `${reading} (no count: from the model alone)`;
  }
}

const layers = data.layers.map((stored) => new Layer(stored));

class AreaMap {
  constructor(canvas) {
    Object.assign(canvas, { width: WIDTH, height: HEIGHT }).style.maxWidth = `${(TALLEST * WIDTH) / HEIGHT}px`;
    this.canvas = canvas;
    this.layer = layers[canvas.dataset.layer];
    this.context = canvas.getContext("2d");
    this.drawn = null;
  }

  get isInSight() {
    const { top, bottom } = this.canvas.getBoundingClientRect();
    return bottom > -200 && top < innerHeight + 200;
  }

  draw() {
    const { context, layer } = this;
    const { scale, left, top } = state;
    const wanted = JSON.stringify({ ...state, week: layer.isWeekly && state.week });
    if (wanted === this.drawn) return;
    this.drawn = wanted;
    context.reset();
    context.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
    const hatching = texture(context, 14, "M0 0L14 14");
    // In grey, the two ends of a diverging palette would look alike.
    const stipple = state.isPrinting && texture(context, 22, "M5 9a3.5 3.5 0 0 0 7 0a3.5 3.5 0 0 0 -7 0");
    // Borders thin out on crowded maps, and tiny areas have none, since they would hide the colours.
    context.lineWidth = Math.min(1, (15 * scale) / Math.sqrt(areaCount)) / scale;
    context.strokeStyle = "#667";
    context.lineJoin = "bevel";
    shapes.forEach((shape, area) => {
      if (!overlaps(shape, left, top, WIDTH / scale, HEIGHT / scale)) return;
      const value = layer.value(area);
      const fills = [];
      if (value !== null) {
        const step = layer.breaks.filter((edge) => value >= edge).length;
        fills.push(layer.colours[step], step < layer.lowClasses && stipple);
      }
      if (value === null || !layer.hasCount(area)) fills.push(hatching);
      for (const fill of fills.filter(Boolean)) {
        context.fillStyle = fill;
        context.fill(shape.path, "evenodd");
      }
      if ((shape.right - shape.left) * scale > 10) context.stroke(shape.path);
    });
    if (state.area === null) return;
    for (const [colour, width] of [["white", 11], ["black", 5]]) {
      Object.assign(context, { strokeStyle: colour, lineWidth: width / scale }).stroke(shapes[state.area].path);
    }
  }
}

const maps = [...document.querySelectorAll("canvas[data-layer]")].map((canvas) => new AreaMap(canvas));

function drawMaps() {
  const drawsAll = state.isPrinting || maps.length * areaCount <= DRAWN_AT_ONCE;
  maps.filter((map) => drawsAll || map.isInSight).forEach((map) => map.draw());
}

function change(changes) {
  Object.assign(state, changes);
  for (const slider of document.querySelectorAll(".slider")) {
    const input = slider.querySelector("input");
    input.value = state.week;
    input.ariaValueText = slider.querySelector("output").textContent = data.weeks[state.week];
  }
  document.body.classList.toggle("zoomed", state.scale > 1);
  drawMaps();
  showArea();
}
