const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const row = () => document.activeElement?.closest("[data-row]");
const typing = () => document.activeElement?.matches("input:not([type=radio]), select, textarea");
let busy = false;
let byPointer = false;

function focusRow(target, scroll = true) {
  target?.focus({ preventScroll: true });
  if (scroll) target?.scrollIntoView({ block: target.offsetHeight > innerHeight - 140 ? "start" : "nearest" });
}

function highlight() {
  const within = one("[data-phrase]");
  const phrase = within?.dataset.phrase.toLowerCase();
  if (!phrase || !CSS.highlights) return;
  const ranges = [];
  for (const nodes = document.createTreeWalker(within, NodeFilter.SHOW_TEXT); nodes.nextNode(); ) {
    const node = nodes.currentNode;
    const text = node.data.toLowerCase();
    for (let at = -1; ranges.length < 2000 && (at = text.indexOf(phrase, at + 1)) >= 0; ) {
      ranges.push(new StaticRange({ startContainer: node, startOffset: at, endContainer: node, endOffset: at + phrase.length }));
    }
  }
  CSS.highlights.set("found", new Highlight(...ranges));
}

function prepare() {
  for (const each of all("[data-row]")) each.tabIndex = -1;
  const queue = one("#queue");
  if (queue) queue.scrollTop = (one("[aria-current]", queue)?.offsetTop ?? 0) - queue.clientHeight / 3;
  highlight();
}

function toast(text) {
  Object.assign(one("#toast"), { textContent: text, hidden: !text });
}

// The server makes every page, so following a run and taking a decision both come down to asking for one again.
async function show(address = location.href, unless = () => false) {
  const page = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
  if (unless()) return;
  const name = row()?.dataset.row;
  if (!one("#page", page)) return location.assign(address);
  one("#page").replaceWith(one("#page", page));
  if (address !== location.href) history.replaceState(null, "", address);
  prepare();
  focusRow(all("[data-row]").find((each) => each.dataset.row === name), false);
}

async function post(source, fields = {}) {
  if (busy) return;
  document.body.ariaBusy = busy = true;
  try {
    const body = JSON.stringify({ ...JSON.parse(source.dataset.body), ...fields });
    const reply = await fetch(source.dataset.post, { method: "POST", body, headers: { "Content-Type": "application/json" } });
    toast(reply.ok ? "" : await reply.text());
    if (!reply.ok) return;
    const rows = all("[data-row]");
    const at = rows.indexOf(source.closest("[data-row]"));
    const undone = source.matches(".undo");
    await show(source.dataset.next);
    const now = all("[data-row]");
    const id = JSON.parse(body).pool_id;
    if (undone) focusRow(now.find((each) => [`suspect-${id}`, `problem-${id}`].includes(each.dataset.row)) ?? now[at]);
    else if (at >= 0) focusRow(now.slice(at + 1).find((each) => one("[data-post]:not(.undo)", each)) ?? now[at]);
  } catch {
    toast("The viewer does not answer, so this was not saved. Is it still running?");
  } finally {
    document.body.ariaBusy = busy = false;
  }
}

async function poll() {
  let wait = 3000;
  try {
    const { dataset } = one("#page");
    if (!document.hidden) {
      const state = await (await fetch(dataset.state)).json();
      const status = state.indexing ? `Indexing: ${state.indexing[0]} of ${state.indexing[1]} files` : "";
      if (state.indexing || one("#waiting")) wait = 700;
      const partial = "indexing" in dataset;
      const changed = state.version !== dataset.version || (partial && !state.indexing);
      const follows = dataset.follow === "always" || (dataset.follow === "indexing" && partial);
      const inUse = () => busy || typing() || one(".curve a:focus, details[open], form[data-post]:not([hidden])");
      // A page that is only being indexed has not changed under its reader.
      if (changed && follows && !inUse() && !state.indexing) await show(location.href, inUse);
      else if (changed && partial && !follows && !state.indexing) Object.assign(dataset, { version: state.version }), delete dataset.indexing;
      else one("#reload").hidden = !changed || Boolean(state.indexing);
      one("#status").textContent = status;
    }
  } catch {
    one("#status").textContent = "The viewer does not answer";
  }
  setTimeout(poll, wait);
}

function press(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const rows = all("[data-row]");
  const own = row() && one(selector, row());
  const target = own ?? all(selector).find((each) => !each.closest("[data-row]"));
  if (target) return target.matches("input[type=search]") ? (target.focus(), target.select()) : target.click(), true;
  if (key === "j" || key === "k") {
    const at = rows.indexOf(row());
    const first = rows.find((each) => each.getBoundingClientRect().top > 48);
    return focusRow(at < 0 ? first : rows[at + (key === "j" ? 1 : -1)]), true;
  }
  if (key === "t" && !row()) return all(selector).forEach((each) => each.click()), true;
  return false;
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  byPointer = false;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") {
    toast("");
    const form = target.closest("form[data-post]");
    const own = row();
    if (form) form.hidden = true;
    return form && own ? focusRow(own) : target.blur();
  }
  if (typing()) return key === "Enter" && target.matches("select") && (event.preventDefault(), target.form.requestSubmit());
  if (target.closest(".curve") && key.startsWith("Arrow")) {
    const next = key === "ArrowLeft" ? target.previousElementSibling : key === "ArrowRight" && target.nextElementSibling;
    if (next && next.matches("a")) event.preventDefault(), next.focus();
  } else if (key === "Enter" && target.matches("[data-row]")) {
    one("a[href], summary", target)?.click();
  } else if (!busy && !(event.repeat && !"jk".includes(key)) && press(key)) {
    // A key that is held down moves on, and never decides twice.
    event.preventDefault();
  }
});

addEventListener("pointerdown", () => (byPointer = true));

addEventListener("click", (event) => {
  const { target } = event;
  const button = target.closest("button");
  if (button?.id === "reload") show();
  else if (button?.matches("[data-post]")) post(button);
  else if (button?.matches("[data-edit]")) {
    const form = one("form", button.parentElement);
    form.hidden = false;
    form.answer.focus();
    form.answer.select();
  } else if (target.closest("tr[data-row]") && !target.closest("a, input, button") && getSelection().isCollapsed) {
    one("a[href]", target.closest("tr"))?.click();
  }
});

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches("[data-post]")) event.preventDefault(), post(form, Object.fromEntries(new FormData(form)));
});

// Empty fields stay out of the address.
addEventListener("formdata", ({ target, formData }) => {
  if (target.id === "filters") for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

// Arrow keys pass over a list's options one by one, so only a click applies at once.
addEventListener("change", ({ target }) => byPointer && target.matches("#filters select") && target.form.requestSubmit());

addEventListener("toggle", async ({ target }) => {
  const address = target.open && target.dataset.typeset;
  if (!address) return;
  delete target.dataset.typeset;
  const reply = await fetch(address);
  if (reply.ok) one(".text", target).innerHTML = await reply.text();
  highlight();
}, true);

addEventListener("error", ({ target }) => {
  if (!target.matches?.("img")) return;
  const note = Object.assign(document.createElement("p"), { className: "warning" });
  note.textContent = `${target.alt} is no picture that can be read.`;
  target.parentElement.replaceWith(note);
}, true);

prepare();
focusRow(one("[data-focus]"));
poll();
