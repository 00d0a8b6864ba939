// Filters and sorts live in the address, so that Back keeps them and a view can be shared.
const address = new URLSearchParams(location.search);
const filters = [...document.querySelectorAll("#filters select")];
const PAGE_SIZE = 200;
let limit = Number(address.get("rows")) || PAGE_SIZE;

function remember(name, value) {
  if (value) address.set(name, value);
  else address.delete(name);
  const url = new URL(location);
  url.search = address;
  history.replaceState(null, "", url);
}

function sorted(rows, heading, sign) {
  const isNumber = heading.classList.contains("number");
  const { compare } = new Intl.Collator("en", { numeric: true });
  const keyed = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    return [cell.dataset.value ?? cell.textContent, row];
  });
  keyed.sort(([one], [other]) => {
    // A missing value comes last, whichever way the column runs.
    if (one === "" || other === "") return (one === "") - (other === "");
    return sign * (isNumber ? parseFloat(one) - parseFloat(other) : compare(one, other));
  });
  return keyed.map(([, row]) => row);
}

function filtered(rows) {
  const active = filters.filter((select) => select.value);
  const wanted = active.map((select) => ` ${select.name}=${select.value} `);
  const found = rows.filter((row) => wanted.every((one) => ` ${row.dataset.filters} `.includes(one)));
  const words = active.map((select) => `${select.name}: ${select.selectedOptions[0].text}`);
  const count = `${found.length} of ${rows.length} trials`;
  const rest = found.length > limit ? ` The first ${limit} are listed.` : "";
  document.getElementById("shown").textContent = `${[count, ...words].join(" · ")}.${rest}`;
  document.getElementById("clear").hidden = !active.length;
  document.getElementById("more").hidden = !rest;
  return found.slice(0, limit);
}

function setUp(table) {
  const key = `sort-${table.id.replace("openclaw-", "")}`;
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const isFiltered = table.id === "trials";

  function show() {
    const column = Number(address.get(key)); // From 1, and negative for descending.
    const heading = headings[Math.abs(column) - 1];
    for (const other of headings) other.removeAttribute("aria-sort");
    heading?.setAttribute("aria-sort", column > 0 ? "ascending" : "descending");
    const inOrder = heading ? sorted(rows, heading, Math.sign(column)) : rows;
    table.tBodies[0].replaceChildren(...(isFiltered ? filtered(inOrder) : inOrder));
    table.classList.add("ready");
  }

  headings.forEach((heading, index) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      remember(key, Number(address.get(key)) === index + 1 ? -index - 1 : index + 1);
      show();
    });
  });
  if (isFiltered) setUpFilters(table, show);
  if (isFiltered || address.has(key)) show();
}

function setUpFilters(table, show) {
  for (const select of filters) {
    const value = address.get(select.name) ?? "";
    // An old link may name what is no longer here. It then shows no trials, and not all of them.
    if (![...select.options].some((one) => one.value === value)) select.add(new Option(value, value));
    select.value = value;
    select.parentElement.hidden &&= !value;
    select.addEventListener("change", () => {
      remember(select.name, select.value);
      show();
    });
  }
  document.getElementById("more").addEventListener("click", () => {
    const firstNew = limit;
    remember("rows", (limit += 5 * PAGE_SIZE));
    show();
    table.tBodies[0].rows[firstNew].querySelector("a").focus();
  });
}

document.querySelectorAll("table.sortable").forEach(setUp);

const pair = address.get("trials")?.match(/^([0-9a-f]{12}),([0-9a-f]{12})$/);
document.querySelectorAll("iframe").forEach((side, index) => {
  if (pair) side.src = `${pair[index + 1]}.html`;
});
