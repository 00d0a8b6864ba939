for (const heading of document.querySelectorAll("table.sortable thead th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  button.addEventListener("click", () => sortBy(heading));
}

function sortBy(heading) {
  const table = heading.closest("table");
  const order = heading.getAttribute("aria-sort") === "ascending" ? "descending" : "ascending";
  for (const other of table.querySelectorAll("[aria-sort]")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const valueOf = (row) => {
    const cell = row.cells[heading.cellIndex];
    return cell.dataset.value ?? cell.textContent;
  };
  const compare = (one, other) => {
    // A missing value comes last, whichever way the column runs.
    if (one === "" || other === "") return (one === "") - (other === "");
    const gap = heading.classList.contains("number") ? one - other : one.localeCompare(other);
    return order === "ascending" ? gap : -gap;
  };
  const body = table.tBodies[0];
  body.append(...[...body.rows].sort((one, other) => compare(valueOf(one), valueOf(other))));
}

function followAddress() {
  const wanted = location.hash.slice(1);
  for (const row of document.querySelectorAll("[data-groups]")) {
    row.hidden = Boolean(wanted) && !row.dataset.groups.split(" ").includes(wanted);
  }
  const filter = document.getElementById("filter");
  if (filter) filter.hidden = !wanted;
  if (filter && wanted) filter.scrollIntoView();
  const trials = wanted.match(/^([0-9a-f]{12}),([0-9a-f]{12})$/);
  document.querySelectorAll("iframe").forEach((side, index) => {
    if (trials) side.src = `${trials[index + 1]}.html`;
  });
}

addEventListener("hashchange", followAddress);
followAddress();
