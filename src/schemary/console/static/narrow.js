// On a narrow screen a table's row is laid out as a list, where each cell needs its column's heading beside it.
const narrow = matchMedia("(max-width: 760px)");

function labelCells() {
  if (!narrow.matches) return;
  for (const table of document.querySelectorAll(".scroll > table:has(> thead)")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => (cell.querySelector(".unseen") ? "" : cell.textContent));
    for (const cell of table.querySelectorAll(":scope > tbody > tr > td:not([data-label], [colspan])")) {
      cell.dataset.label = headings[cell.cellIndex] ?? "";
    }
  }
}
labelCells();
narrow.addEventListener("change", labelCells);
new MutationObserver(labelCells).observe(document.body, { childList: true, subtree: true });
