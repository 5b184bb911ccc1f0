// Choosing an encoding, a subject, a version or a message draws that part of the form again, with a new sample.

// By the URL that the page used, since under another the module would run twice.
const { on, ask, fill, showProblem } = await import(document.querySelector('script[src*="/console.js"]').src);

// What was typed and chosen in each part, kept while the part is null and has no fields for it.
const drafts = new Map();
const chosen = new Map();
let latest;

async function redraw(part) {
  for (const field of document.querySelectorAll("[data-choices] [name]")) chosen.set(field.name, field.value);
  const url = (latest = `${location.pathname}?${new URLSearchParams([...chosen])}`);
  const html = await ask(url).catch((error) => showProblem(part.closest("form"), error));
  if (!html || url !== latest) return;
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById(part.id);
  const [typed, sample] = [part, fresh].map((section) => section.querySelector("textarea"));
  const focused = part.contains(document.activeElement) && document.activeElement.name;
  if (typed) drafts.set(part.id, typed.value === typed.defaultValue ? undefined : typed.value);
  if (sample && drafts.get(part.id) !== undefined) sample.value = drafts.get(part.id);
  part.replaceChildren(...fresh.childNodes);
  if (focused) part.querySelector(`[name=${focused}]`)?.focus();
  history.replaceState(null, "", url);
}

on("change", "[data-choices]", (choices, event) => {
  const version = choices.querySelector("[name$=_version]");
  if (event.target.name.endsWith("_subject")) version.value = "latest";
  redraw(choices.closest("[data-draft]"));
});

function asText(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return null;
  }
}

// A text field changes line breaks and cannot hold other bytes, so a file that has any is loaded as base64.
on("change", "[data-draft] [data-bytes]", async (input) => {
  const [file] = input.files;
  if (!file) return;
  const part = input.closest("[data-draft]");
  const encoding = part.querySelector("[name$=_encoding]");
  const bytes = new Uint8Array(await file.arrayBuffer());
  input.value = "";
  let text = asText(bytes);
  part.querySelector("[data-unreadable]").hidden = encoding.value !== "schema" || text !== null;
  if (encoding.value === "schema" && text === null) return;
  if (encoding.value === "base64" || (encoding.value === "text" && (text === null || /[\r\0]/.test(text)))) {
    encoding.value = "base64";
    text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  }
  fill(part.querySelector("textarea"), text);
});

// Enter in the subject's field chooses it, and must not send a record.
on("keydown", "[data-choices] input", (field, event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  field.dispatchEvent(new Event("change", { bubbles: true }));
});

on("click", "[data-restore]", (button) => {
  const text = button.closest("[data-draft]").querySelector("textarea");
  text.value = text.defaultValue;
});
