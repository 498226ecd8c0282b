// What every page has: links to its sections, tables that sort, and nothing folded away in print.
"use strict";

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const isNumeric = heading.classList.contains("number");
  const number = (text) => parseFloat(text.replace(/[,†]/g, "").replace("inf", "Infinity"));
  const { compare } = new Intl.Collator("en", { numeric: true });
  const order = (a, b) => (isNumeric ? number(a) - number(b) || 0 : compare(a, b));
  const rows = [...body.rows].map((row) => [row.cells[heading.cellIndex].textContent, row]);
  // Blanks stay last either way.
  rows.sort(([a], [b]) => !a - !b || sign * order(a, b));
  body.append(...rows.map(([, row]) => row));
}

for (const heading of document.querySelectorAll(".sortable thead tr:last-child th")) {
  heading.append(element("button", { onclick: () => sortBy(heading) }, ...heading.childNodes));
}

for (const heading of document.querySelectorAll("section[id] > h2")) {
  const link = element("a", { href: `#${heading.parentNode.id}` }, heading.textContent);
  document.querySelector("nav").append(link);
}

addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  folded.forEach((each) => (each.open = true));
  addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)), { once: true });
});
