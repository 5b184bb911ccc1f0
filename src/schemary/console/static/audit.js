// The export links follow the filter at once, without waiting for the list.

const filter = document.getElementById("filter");

function follow() {
  const criteria = [...new FormData(filter)].filter(([, value]) => value);
  for (const link of document.querySelectorAll("#exports a")) {
    link.search = new URLSearchParams([["format", link.dataset.format], ...criteria]);
  }
}

filter.addEventListener("input", follow);
addEventListener("pageshow", follow);
// A date that is half typed counts as none, which would export more than the filter seems to say.
document.getElementById("exports").addEventListener("click", (event) => {
  if (!filter.reportValidity()) event.preventDefault();
});
