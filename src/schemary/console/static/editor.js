// The schema editor: line numbers, and what a finding's buttons do to the text.

// By the URL that the page used, since under another the module would run twice.
const { on, ask, fill } = await import(document.querySelector('script[src*="/console.js"]').src);

const editor = document.querySelector("textarea[name=schema]");

// Only the numbers in view are drawn, so a long text costs no more to scroll than a short one.
function numberLines() {
  const gutter = Object.assign(document.createElement("div"), { className: "line-numbers", ariaHidden: "true" });
  const view = gutter.appendChild(document.createElement("div"));
  const numbers = view.appendChild(document.createElement("pre"));
  let count;
  function draw() {
    const height = lineHeight();
    const first = Math.floor(editor.scrollTop / height);
    const last = Math.min(count, first + Math.ceil(editor.offsetHeight / height) + 1);
    numbers.textContent = Array.from({ length: last - first }, (_, at) => first + at + 1).join("\n");
    numbers.style.marginTop = `${first * height - editor.scrollTop}px`;
    view.style.height = `${editor.offsetHeight}px`;
    gutter.hidden = editor.hidden;
  }
  function recount() {
    count = editor.value.split("\n").length;
    draw();
  }
  editor.before(gutter);
  editor.addEventListener("scroll", draw);
  editor.addEventListener("input", recount);
  addEventListener("pageshow", recount);
  new ResizeObserver(recount).observe(editor);
}

function lineHeight() {
  return parseFloat(getComputedStyle(editor).lineHeight);
}

function goToLine(number) {
  if (editor.hidden) editor.nextElementSibling.querySelector("[data-unfold]").click();
  const lines = editor.value.split("\n", number);
  const end = lines.join("\n").length;
  editor.focus();
  editor.setSelectionRange(end - lines.at(-1).trimStart().length, end);
  editor.scrollTo(0, (number - 0.5) * lineHeight() - editor.clientHeight / 2);
  editor.scrollIntoView({ block: "nearest" });
}

// As if it were typed, so that Undo takes it back.
function change(text) {
  const old = editor.value;
  if (editor.hidden) return fill(editor, text);
  const shorter = Math.min(old.length, text.length);
  let start = 0;
  let kept = 0;
  while (start < shorter && old[start] === text[start]) start++;
  while (kept < shorter - start && old.at(-1 - kept) === text.at(-1 - kept)) kept++;
  editor.focus();
  editor.setSelectionRange(start, old.length - kept);
  document.execCommand("insertText", false, text.slice(start, text.length - kept));
  if (editor.value !== text) fill(editor, text);
  goToLine(text.slice(0, start).split("\n").length);
}

async function applyFix(button) {
  const { checked, fixAt } = editor.form.querySelector("[data-checked]").dataset;
  const schema = editor.value;
  // A fix names places in the text that was checked. In another text they may hold something else.
  if (schema !== JSON.parse(checked)) throw new Error("The schema has changed since this check. Check it again first.");
  const text = await ask(fixAt, { csrf: editor.form.elements.csrf.value, schema, fix: button.dataset.fix });
  if (text === null || editor.value !== schema) return;
  change(text);
  editor.form.querySelector("button[formaction*='/check']")?.click();
}

if (editor) {
  numberLines();
  on("click", "[data-line]", (button) => goToLine(Number(button.dataset.line)));
  on("click", "[data-fix]", (button) =>
    applyFix(button).catch((error) => (button.nextElementSibling.textContent = error.message)),
  );
}
