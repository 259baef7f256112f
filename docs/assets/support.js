// Adds filters to the table of routes in support.md. Without this script it is a plain table.
"use strict";
(() => {
  const FIRST_DTYPE = 2;
  const ROUTES = {
    "": "any",
    core: "on the AI Core (N, C)",
    native: "one kernel (N, N+)",
    composed: "composed (C, C+)",
    slow: "on the AI CPU (+)",
    host: "on the host (H)",
  };
  const CLASSES = {
    N: "native core",
    C: "composed core",
    "N+": "native slow",
    "C+": "composed slow",
    H: "host",
  };
  const CHIPS = [
    ["", "all"],
    ["A2 A2-own", "A2, both ways"],
    ["A2", "A2, own kernels off"],
    ["A2-own", "A2, own kernels on"],
    ...["A3", "910", "310P"].map((chip) => [chip, chip]),
  ];

  const table = [...document.querySelectorAll("article table")].find(
    (candidate) => candidate.rows[0].cells[1]?.textContent === "chips",
  );
  if (!table) return;
  const [heading, ...rows] = table.rows;
  const dtypes = [...heading.cells].slice(FIRST_DTYPE).map((cell) => cell.textContent);
  for (const row of rows) {
    for (const cell of [...row.cells].slice(FIRST_DTYPE)) {
      cell.className = CLASSES[cell.textContent] ?? "";
    }
  }

  const form = document.createElement("form");
  const field = (title, control) => {
    const label = document.createElement("label");
    label.append(title, control);
    control.name = title.toLowerCase();
    form.append(label);
    return control;
  };
  const menu = (title, entries) => {
    const select = document.createElement("select");
    select.append(...entries.map(([value, text]) => new Option(text, value)));
    return field(title, select);
  };
  const name = field("Function", document.createElement("input"));
  Object.assign(name, { type: "search", placeholder: "sum, linalg" });
  const chip = menu("Chip", CHIPS);
  const dtype = menu("Dtype", [["", "all"], ...dtypes.map((text) => [text, text])]);
  const route = menu("Route", Object.entries(ROUTES));
  const count = form.appendChild(document.createElement("output"));
  const columns = document.head.appendChild(document.createElement("style"));

  function filter() {
    const words = name.value.toLowerCase().split(/[\s,]+/).filter(Boolean);
    const chips = chip.value.split(" ").filter(Boolean);
    const column = dtype.value && FIRST_DTYPE + dtypes.indexOf(dtype.value);
    for (const row of rows) {
      const [named, onChips] = [row.cells[0].textContent, row.cells[1].textContent.split(", ")];
      const cells = column ? [row.cells[column]] : [...row.cells];
      row.hidden = !(
        (!words.length || words.some((word) => named.includes(word))) &&
        (!chips.length || chips.some((one) => onChips.includes(one))) &&
        (!route.value || cells.some((cell) => cell.classList.contains(route.value)))
      );
    }
    const others = `.routes tr > :nth-child(n + ${FIRST_DTYPE + 1}):not(:nth-child(${column + 1}))`;
    columns.textContent = column ? `${others} { display: none }` : "";
    count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  }

  const box = document.createElement("div");
  box.className = "routes";
  form.className = "route-filters";
  (table.closest(".md-typeset__scrollwrap") ?? table).replaceWith(form, box);
  table.className = "marks"; // The theme leaves a table that has a class alone.
  box.append(table);
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  filter();
})();
