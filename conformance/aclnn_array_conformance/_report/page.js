"use strict";
const PLOTS_AT_FIRST = 9;
const all = (root, selector) => [...root.querySelectorAll(selector)];

function showLargestErrors(row) {
  for (const strip of all(row, ".strip")) {
    const errors = all(strip, "[data-ulp]:not([hidden])").map((chip) => Number(chip.dataset.ulp));
    const largest = Math.max(...errors);
    const text = largest >= 1e5 ? largest.toExponential(0) : largest;
    strip.querySelector(".ulp").textContent = errors.length ? text : "";
  }
}

function setUpFilters(controls) {
  const section = controls.closest("section");
  const rows = all(section, "tbody tr");
  const plots = all(section, ".plots > [data-name]");
  const more = section.querySelector("button");
  const value = (name) => controls.querySelector(`[name=${name}]`).value;

  function apply(mostPlots) {
    const [dtype, mark] = [value("dtype"), value("mark")];
    const words = value("text").toLowerCase().split(/[\s,]+/).filter(Boolean);
    const named = ({ dataset }) =>
      !words.length || words.some((word) => dataset.name.toLowerCase().includes(word));
    const ofDtype = ({ dataset }) => !dtype || dataset.dtype === dtype;
    const wanted = (item) => ofDtype(item) && (!mark || item.dataset.mark.split(" ").includes(mark));

    for (const chip of all(section, ".strip i")) chip.hidden = !ofDtype(chip);
    for (const row of rows) {
      const items = "mark" in row.dataset ? [row] : all(row, "[data-mark]");
      row.hidden = !(named(row) && items.some(wanted));
      showLargestErrors(row);
    }
    const shown = rows.filter((row) => !row.hidden).length;
    controls.querySelector("output").textContent = `${shown} of ${rows.length} rows`;

    const matching = plots.filter((plot) => named(plot) && wanted(plot));
    const drawn = new Set(matching.slice(0, mostPlots));
    for (const plot of plots) plot.hidden = !drawn.has(plot);
    if (more) {
      more.hidden = drawn.size === matching.length;
      more.textContent = `Show all ${matching.length} plots`;
    }
  }

  for (const event of ["input", "change"]) {
    controls.addEventListener(event, () => apply(PLOTS_AT_FIRST));
  }
  more?.addEventListener("click", () => apply(Infinity));
  apply(PLOTS_AT_FIRST);
}

all(document, ".filters").forEach(setUpFilters);
document.querySelector("#matrix")?.addEventListener("click", ({ target }) => {
  if (target.title) document.querySelector("#detail").textContent = target.title;
});
