// The pointer, the wheel, the buttons, the sliders and the search for an area.
const DEEPEST = 64;
const tooltip = document.getElementById("tooltip");
const probe = element("canvas").getContext("2d");
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// Puts the map's point (x, y) at these shares of a canvas's width and height.
function view(scale, x, y, across = 0.5, down = 0.5) {
  scale = clamp(scale, 1, DEEPEST);
  const [width, height] = [WIDTH / scale, HEIGHT / scale];
  const left = clamp(x - across * width, 0, WIDTH - width);
  return { scale, left, top: clamp(y - down * height, 0, HEIGHT - height) };
}

function shares(canvas, { clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  return [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
}

function place(across, down) {
  return [state.left + (across * WIDTH) / state.scale, state.top + (down * HEIGHT) / state.scale];
}

function zoom(factor, at = [0.5, 0.5]) {
  change(view(state.scale * factor, ...place(...at), ...at));
}

function areaAt(x, y) {
  const holds = (shape) => overlaps(shape, x, y) && probe.isPointInPath(shape.path, x, y, "evenodd");
  const area = shapes.findLastIndex(holds);
  return area < 0 ? null : area;
}

function point(layer, area, { clientX, clientY }) {
  tooltip.hidden = area === null;
  if (area === null) return;
  tooltip.textContent = `${data.names[area]}\n${layer.describe(area)}`;
  tooltip.style.left = `${clamp(clientX + 14, 0, innerWidth - 290)}px`;
  tooltip.style.top = `${clientY + 14}px`;
}

for (const { canvas, layer } of maps) {
  const under = (event) => place(...shares(canvas, event));
  let grip = null;
  canvas.onpointerdown = (event) => {
    grip = { held: under(event), x: event.clientX, y: event.clientY, hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!grip || !event.buttons) return point(layer, areaAt(...under(event)), event);
    grip.hasMoved ||= Math.hypot(event.clientX - grip.x, event.clientY - grip.y) > 4;
    tooltip.hidden = true;
    if (grip.hasMoved) change(view(state.scale, ...grip.held, ...shares(canvas, event)));
  };
  canvas.onclick = (event) => {
    if (!grip?.hasMoved) change({ area: areaAt(...under(event)) });
    grip = null;
  };
  canvas.ondblclick = (event) => zoom(2, shares(canvas, event));
  canvas.onpointerleave = () => (tooltip.hidden = true);
  // A plain wheel scrolls the page. A touchpad's pinch comes with Ctrl.
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(2 ** clamp(-event.deltaY / 50, -1, 1), shares(canvas, event));
  };
}

for (const button of document.querySelectorAll("[data-zoom]")) {
  button.onclick = () => zoom(Number(button.dataset.zoom));
}

for (const slider of document.querySelectorAll(".slider input")) {
  slider.oninput = () => change({ week: slider.valueAsNumber });
}

const finder = document.querySelector(".finder input");
if (finder) {
  const offer = () => data.names.forEach((name) => finder.list.append(new Option(name)));
  finder.addEventListener("focus", offer, { once: true });
  finder.onchange = () => {
    const typed = finder.value.trim().toLowerCase();
    const names = data.names.map((name) => name.toLowerCase());
    const area = names.includes(typed) ? names.indexOf(typed) : names.findIndex((name) => name.includes(typed));
    finder.setCustomValidity(area < 0 ? "No area has this name." : "");
    if (!finder.reportValidity() || !typed) return;
    const { left, right, top, bottom } = shapes[area];
    const scale = PIXELS / Math.max(right - left, bottom - top) / 8;
    change({ area, ...view(scale, (left + right) / 2, (top + bottom) / 2) });
    finder.scrollIntoView();
  };
}

document.querySelector("#area button").onclick = () => change({ area: null });
addEventListener("keydown", (event) => event.key === "Escape" && change({ area: null }));
addEventListener("beforeprint", () => change({ isPrinting: true }));
addEventListener("afterprint", () => change({ isPrinting: false }));
const watcher = new IntersectionObserver(drawMaps, { rootMargin: "190px" });
maps.forEach((map) => watcher.observe(map.canvas));
change({});
