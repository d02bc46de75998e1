// Sorting, filtering and choosing two detectors. Every page reads without this.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function sortBy(heading) {
  const table = heading.closest("table");
  const flipped = { ascending: "descending", descending: "ascending" };
  const order = flipped[heading.getAttribute("aria-sort")] ?? heading.dataset.first;
  for (const each of all("thead th", table)) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);

  const value = (row) => row.cells[heading.cellIndex].dataset.value;
  const compare = heading.classList.contains("text")
    ? (a, b) => a.localeCompare(b, "en", { numeric: true })
    : (a, b) => a - b;
  for (const body of table.tBodies) {
    const rows = all("tr:not(.group)", body);
    const known = rows.filter((row) => value(row) !== undefined);
    known.sort((a, b) => compare(value(a), value(b)) * (order === "ascending" ? 1 : -1));
    body.append(...known, ...rows.filter((row) => value(row) === undefined));
  }
}

function offerSorting() {
  for (const heading of all("th[data-first]")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading));
    heading.append(button);
    if (heading.cellIndex === 0) heading.setAttribute("aria-sort", "ascending");
  }
}

function offerFilters(filters) {
  const [words, prompting, verified, shown] = all("input, select, output", filters);
  const rows = all("tr[data-prompting]");
  for (const kind of new Set(rows.map((row) => row.dataset.prompting))) prompting.add(new Option(kind));

  function apply() {
    const wanted = words.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = row.cells[1].textContent.toLowerCase();
      row.hidden = !(
        wanted.every((word) => text.includes(word)) &&
        ["", row.dataset.prompting].includes(prompting.value) &&
        (!verified.checked || "verified" in row.dataset)
      );
    }
    for (const body of all(".board tbody:not(.baselines)")) {
      body.hidden = all("tr[data-prompting]", body).every((row) => row.hidden);
    }
    const count = rows.filter((row) => !row.hidden).length;
    shown.value = count < rows.length ? `${count} of ${rows.length} rows` : "";
  }

  filters.addEventListener("input", apply);
  filters.hidden = rows.length === 0;
  apply();
}

function offerPairs(pair) {
  const choices = all("select", pair);
  const sides = all(".sides article");
  const verdict = document.getElementById("verdict");

  function show() {
    const [first, second] = choices.map((choice) => choice.selectedIndex);
    const [one, other] = choices.map((choice) => choice.selectedOptions[0].text);
    sides.forEach((side, at) => {
      side.hidden = at !== first && at !== second;
      side.style.order = Number(at === second);
      [...side.children].forEach((part, row) => {
        part.style.order = 2 * row + Number(at === second);
        part.dataset.of = choices[0].options[at].text;
      });
    });
    const [outcome, gap] = sides[first].dataset.against.split(";")[second].split(":");
    const claim = outcome === "tied" ? `and ${other} cannot be told apart` : `is ${outcome} than ${other}`;
    verdict.textContent =
      first === second
        ? "Choose two different detectors."
        : `${one} ${claim}. The difference in ${verdict.dataset.figure} is ${gap}.`;
  }

  function follow() {
    const named = location.hash.slice(1).split(",");
    choices.forEach((choice, at) => {
      const found = sides.findIndex((side) => side.id === named[at]);
      choice.selectedIndex = found < 0 ? at : found;
    });
    show();
  }

  pair.addEventListener("input", () => {
    history.replaceState(null, "", `#${choices.map((choice) => choice.value)}`);
    show();
  });
  addEventListener("hashchange", () => location.hash.includes(",") && follow());
  pair.hidden = false;
  sides[0].parentElement.classList.add("chosen");
  follow();
}

offerSorting();
all("#filters").forEach(offerFilters);
all("#pair").forEach(offerPairs);
