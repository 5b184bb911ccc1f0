// Keeps the rules' values and the incidents current, and says so when it cannot.

const shown = document.getElementById("alerts");
const warning = document.getElementById("not-current");
const controls = () => [...shown.querySelectorAll("a, button, [tabindex]")];

function markUnknown() {
  warning.hidden = false;
  for (const value of shown.querySelectorAll("[data-now]")) value.textContent = "–";
  for (const badge of shown.querySelectorAll("[data-state] .badge")) {
    Object.assign(badge, { className: "badge", textContent: "Unknown" });
  }
}

function redraw(fresh) {
  const focused = controls().indexOf(document.activeElement);
  shown.replaceChildren(...fresh.childNodes);
  warning.hidden = true;
  controls()[focused]?.focus({ preventScroll: true });
  // So that the new dialogs show the fields that apply.
  document.dispatchEvent(new Event("input"));
}

let latest;
async function refresh() {
  if (document.hidden) return;
  const asked = (latest = fetch(location.href, { signal: AbortSignal.timeout(4500) }));
  const html = await asked.then((reply) => reply.text()).catch(() => "");
  if (asked !== latest) return;
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("alerts");
  if (!fresh) markUnknown();
  // Redrawing would take an open dialog away, with what is typed in it.
  else if (!shown.querySelector("dialog[open]")) redraw(fresh);
}

setInterval(refresh, 5000);
document.addEventListener("visibilitychange", refresh);
shown.addEventListener("close", refresh, { capture: true });
