// What every page can ask for with data attributes. Listeners are on the document, so swapped-in HTML has them too.

export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

export function debounced(action, milliseconds) {
  let timer;
  return (...values) => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds, ...values);
  };
}

function request(url, fields) {
  const options = { headers: { "x-console": "1" }, ...(fields && { method: "POST", body: fields }) };
  return fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached. Check the connection, and try again.");
  });
}

// After a sign-in in another tab, this page's token is out of date. Nothing is sent as another user unawares.
function renewToken(headers) {
  const [token, user] = [headers.get("x-console-csrf"), decodeURIComponent(headers.get("x-console-user"))];
  const forms = [...document.querySelectorAll("form[method=post]")];
  const adopt = () => {
    for (const form of forms) {
      form.elements.csrf.value = token;
      form.dataset.user = user;
    }
  };
  if (forms.some((form) => form.dataset.user !== user)) {
    throw Object.assign(new Error(`You are now signed in as ${user}, so nothing was sent. Try again to go on as ${user}.`), { adopt });
  }
  adopt();
  return token;
}

// The HTML that the server answers. It throws the server's message, and gives null if the browser is sent elsewhere.
export async function ask(url, fields, beforeLeaving) {
  const body = fields && new URLSearchParams(fields);
  let reply = await request(url, body);
  if (reply.headers.has("x-console-csrf")) {
    body.set("csrf", renewToken(reply.headers));
    reply = await request(url, body);
  }
  const { headers } = reply;
  if (headers.has("x-console-location")) {
    beforeLeaving?.();
    // Without its fragment, or going to the page that is open would not load it again.
    history.replaceState(null, "", location.pathname + location.search);
    location.assign(headers.get("x-console-location"));
    return null;
  }
  if (!headers.has("x-console-problem") && reply.ok) return reply.text();
  throw Object.assign(new Error(await reply.text()), { link: headers.get("x-console-link"), overwrite: headers.get("x-console-overwrite") });
}

const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
const clearProblem = (form) => form.querySelector(".problem")?.remove();

// `button` is the one that sent the form, if any did.
export function showProblem(form, error, button) {
  clearProblem(form);
  const problem = create("div", { className: "note bad problem", role: "alert" });
  const body = problem.appendChild(create("div", { className: "stack" }));
  body.append(create("p", { textContent: error.message }));
  if (error.link || error.overwrite) {
    const choices = body.appendChild(create("div", { className: "actions" }));
    const [href, textContent] = [error.link || location.pathname + location.search, error.overwrite ? "See it in a new tab" : "Sign in"];
    choices.append(create("a", { className: "button small", href, target: "_blank", textContent }));
    const onclick = () => form.reportValidity() && send(form, button, error.overwrite);
    if (error.overwrite) choices.append(create("button", { className: "button small danger", type: "button", textContent: `${button?.textContent.trim() || "Save"} anyway`, onclick }));
  }
  const actions = button?.closest(".actions");
  if (actions && form.contains(actions)) actions.before(problem);
  else form.append(problem);
  problem.scrollIntoView({ block: "nearest" });
}

// Forms are sent from here, so that a refusal leaves all that was typed in place and no secret is ever echoed.
async function send(form, button, overwrite) {
  if (form.ariaBusy) return;
  const target = document.querySelector(button?.dataset.target ?? form.dataset.target ?? ":not(*)");
  const fields = new FormData(form, button);
  if (overwrite) fields.set("overwrite", overwrite);
  form.ariaBusy = "true";
  form.changedSinceSent = false;
  clearProblem(form);
  try {
    const html = await ask(button?.getAttribute("formaction") ?? form.getAttribute("action"), fields, () => delete form.dataset.edited);
    if (html === null) return;
    target.innerHTML = html;
    target.classList.add("answered");
    target.classList.remove("stale");
    if (form.changedSinceSent) outdateAnswers(form);
    if (!target.closest("dialog")) form.closest("dialog")?.close();
    (target.firstElementChild ?? target).scrollIntoView({ block: "nearest" });
  } catch (error) {
    // An earlier answer to this form no longer holds. A list that the form adds to still does.
    if (form.contains(target) || target?.role === "status") target.replaceChildren();
    showProblem(form, error, button);
    // Only here, where the user is told: a preview's failure may go unseen.
    error.adopt?.();
  }
  form.ariaBusy = null;
}
on("submit", "form[method=post]", (form, event) => {
  event.preventDefault();
  send(form, event.submitter);
});
addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

// A GET form with data-live="#part" redraws that part of the page as it is changed, and keeps the URL in step.
let latest;
async function refresh(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const url = (latest = (form.getAttribute("action") ?? location.pathname) + (query.size ? `?${query}` : ""));
  form.ariaBusy = "true";
  try {
    const html = await ask(url);
    if (html === null || url !== latest) return;
    const fresh = new DOMParser().parseFromString(html, "text/html").querySelectorAll(form.dataset.live);
    document.querySelectorAll(form.dataset.live).forEach((part, at) => part.replaceChildren(...fresh[at].childNodes));
    history.replaceState(null, "", url);
    clearProblem(form);
  } catch (error) {
    showProblem(form, error);
  }
  form.ariaBusy = null;
}
on("input", "form[data-live]", debounced(refresh, 120));
on("submit", "form[data-live]", (form, event) => {
  event.preventDefault();
  refresh(form);
});
on("change", "form[data-submit]", (form) => form.requestSubmit());

// An element with data-preview="URL" shows the server's answer to the fields in data-from, as they are typed.
const preview = debounced(async (part) => {
  const names = ["csrf", ...part.dataset.from.split(" ")];
  const fields = (part.asked = [...new FormData(part.closest("form"))].filter(([name]) => names.includes(name)));
  const answer = await ask(part.dataset.preview, fields).catch((error) => error);
  if (fields !== part.asked) return;
  if (answer instanceof Error) part.textContent = answer.message;
  else part.innerHTML = answer;
}, 350);
on("input", "form", (form, event) => {
  const part = form.querySelector("[data-preview]");
  if (part?.dataset.from.split(" ").includes(event.target.name)) preview(part);
  if (event.target.name !== "reason") outdateAnswers(form);
});

// An answer is about the form as it was sent. A short one goes, and one to work from is greyed out.
function outdateAnswers(form) {
  form.changedSinceSent = true;
  for (const answer of form.querySelectorAll(".answered")) {
    if ("staleOnInput" in answer.dataset) answer.classList.add("stale");
    else if (answer.role === "status") answer.replaceChildren();
  }
}

// data-when="name=a|b" shows a fieldset, and lets it be sent, only while that field has one of those values.
function reveal() {
  for (const part of document.querySelectorAll("fieldset[data-when]")) {
    const [name, values] = part.dataset.when.split("=");
    const field = part.form.elements[name];
    const value = field.type === "checkbox" && !field.checked ? "" : field.value;
    part.hidden = part.disabled = !values.split("|").includes(value);
  }
}
document.addEventListener("input", reveal);
reveal();

on("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
// A link can lead to a dialog, by its ID.
document.querySelector(`[data-open="${CSS.escape(location.hash.slice(1))}"]`)?.click();
on("click", "[data-close]", (button) => button.closest("dialog").close());
on("click", "[data-add-row]", (button) => {
  const template = button.parentElement.querySelector(":scope > template");
  template.before(template.content.cloneNode(true));
  template.previousElementSibling.querySelector("input:not([type=hidden])").focus();
});
on("click", "[data-remove-row]", (button) => {
  const rows = button.closest("[data-rows]");
  button.parentElement.remove();
  rows.querySelector(":scope > [data-add-row]").focus();
  rows.dispatchEvent(new Event("input", { bubbles: true }));
});
function fold(field, folded) {
  field.hidden = folded;
  field.nextElementSibling.hidden = !folded;
}
on("click", "[data-unfold]", (button) => {
  const field = document.querySelector(button.dataset.unfold);
  fold(field, false);
  field.focus();
});
export function fill(field, text) {
  fold(field, text.length > field.dataset.foldOver);
  field.value = text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}
on("change", "[data-file-into]:not([data-bytes])", async (input) => {
  if (!input.files.length) return;
  const text = await input.files[0].text();
  input.value = "";
  fill(document.querySelector(input.dataset.fileInto), text);
});
on("click", "[data-copy]", async (button) => {
  const label = button.querySelector("span");
  const { copy, parts } = button.dataset;
  const text = parts ? [...document.querySelectorAll(parts)].map((part) => part.textContent).join("\n") : copy;
  // Browsers offer the clipboard only to https and localhost.
  label.textContent = await (navigator.clipboard?.writeText(text) ?? Promise.reject()).then(
    () => "Copied",
    () => "Not allowed here",
  );
  setTimeout(() => (label.textContent = "Copy"), 1500);
});
on("click", "[data-theme-switch]", () => {
  const root = document.documentElement;
  const dark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
});

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(except)) menu.open = false;
}
document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    search.focus();
  }
  // The arrow keys lead from the search box through the rows that it found.
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = step ? [search, ...document.querySelectorAll("a.row-link")] : [];
  if (stops.includes(event.target)) {
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  }
});
