// What Back and Forward bring back. A browser's own restoring puts old choices into a page that was drawn anew, where
// they no longer match what the page shows or would save. So it is switched off, and an edited form is kept whole
// instead, with the revisions that it began from.

const forms = [...document.querySelectorAll("main form[method=post]")].filter((form) => !form.closest("dialog"));
const keyOf = (form) => `draft ${form.dataset.user} ${location.pathname}${location.search} ${forms.indexOf(form)}`;
const rowsOf = (list) => list.querySelectorAll(":scope > .row");
const fieldsOf = (form) => [...form.querySelectorAll(":is(input, select, textarea)[name]:not([name=csrf])")];

// Wider than the server's rule in model/secrets.py, since leaving out too much costs only some typing.
const SECRET_NAME = /secret|pass|pwd|key|token|credential|authorization|jaas|user[^a-z]*info/i;

function isSecret(field) {
  if (field.matches("[type=password], [data-secret]")) return true;
  if (!field.matches(".editor :is([name$='.value'], [name$='.param_value'])")) return false;
  const row = field.closest(".row");
  const kind = row.querySelector("[name$='.kind']")?.value ?? "plain";
  return kind !== "plain" || SECRET_NAME.test(row.querySelector("[name$='.key'], [name$='.param']").value);
}

function keep(form) {
  const counts = [...form.querySelectorAll("[data-rows]")].map((list) => rowsOf(list).length);
  const fields = fieldsOf(form).map((field) => {
    // What the page came with is never a secret: it is masked there.
    const dropped = isSecret(field) && field.value !== (field.defaultValue ?? "");
    return { name: field.name, value: dropped ? field.defaultValue : field.value, checked: field.checked, dropped };
  });
  try {
    sessionStorage.setItem(keyOf(form), JSON.stringify({ counts, fields }));
  } catch {
    // It is larger than the browser allows.
  }
}

function restore(form, { counts, fields }) {
  counts.forEach((count, at) => {
    // Looked up each time, since a row can hold a list of its own.
    const list = form.querySelectorAll("[data-rows]")[at];
    if (!list) return;
    const template = list.querySelector(":scope > template");
    [...rowsOf(list)].slice(count).forEach((row) => row.remove());
    while (rowsOf(list).length < count) template.before(template.content.cloneNode(true));
    if (count) list.closest("details")?.setAttribute("open", "");
  });
  const byName = Map.groupBy(fields, (field) => field.name);
  for (const field of fieldsOf(form)) {
    const kept = byName.get(field.name)?.shift();
    if (kept && field.matches("[type=checkbox], [type=radio]")) field.checked = kept.checked;
    else if (kept) field.value = kept.value;
  }
  const note = Object.assign(document.createElement("p"), { className: "note info", role: "status" });
  note.textContent = "This form has the changes that you left unsaved. Reload the page to discard them.";
  if (fields.some((field) => field.dropped)) note.textContent += " Secrets were not kept, so enter them again.";
  (form.parentElement.closest("main > *") ?? form).before(note);
  for (const field of form.querySelectorAll("textarea[name], select[name]")) field.dispatchEvent(new Event("input", { bubbles: true }));
  form.dataset.edited = "";
}

for (const form of document.forms) form.autocomplete = "off";
document.addEventListener("input", (event) => event.target.closest?.("form")?.setAttribute("data-edited", ""));

addEventListener("pagehide", () => {
  for (const form of forms) {
    if ("edited" in form.dataset) keep(form);
    else sessionStorage.removeItem(keyOf(form));
  }
});

addEventListener("pageshow", (event) => {
  for (const picker of document.querySelectorAll("form[data-submit]")) picker.reset();
  if (event.persisted || performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  for (const form of forms) {
    const draft = sessionStorage.getItem(keyOf(form));
    if (draft) restore(form, JSON.parse(draft));
  }
});

document.addEventListener("submit", (event) => {
  if (!event.target.getAttribute("action")?.endsWith("/sign-out")) return;
  for (const form of forms) delete form.dataset.edited;
  sessionStorage.clear();
});
