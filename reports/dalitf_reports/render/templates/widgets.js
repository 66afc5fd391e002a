// Elements are only ever built from text nodes, so no message can become markup.
const PAGE_SIZE = 100;

function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

const number = (value) => value.toLocaleString("en");
const link = (parameters) => `#${new URLSearchParams(parameters)}`;
const tag = (text) => h("span", { class: "tag" }, text);
const pill = (outcome, text = LABELS[outcome]) => (
  h("span", { class: `pill ${outcome}` }, `${SIGNS[outcome]} ${text}`)
);
// Requirements and waivers put names in backticks.
const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));
const permalink = (parameters) => (
  h("a", { class: "permalink", href: link(parameters), "aria-label": "Link to this row" }, "#")
);

// Keeps a filter in the address, so that the view can be shared, without redrawing the page.
function remember(state, name, value) {
  if (value) state.set(name, value);
  else state.delete(name);
  history.replaceState(null, "", link(state));
}

function searchBox(state, placeholder, redraw) {
  return h("input", {
    type: "search", placeholder, "aria-label": placeholder, value: state.get("q") ?? "",
    oninput(event) {
      remember(state, "q", event.target.value);
      redraw();
    },
  });
}

// A row whose contents are built when it is first opened, which keeps large runs quick.
function fold(className, summary, contents, open) {
  const element = h("details", { class: className }, h("summary", {}, summary));
  let filled = false;
  const fill = () => {
    if (!filled) element.append(...contents().filter(Boolean));
    filled = true;
  };
  element.addEventListener("toggle", fill);
  element.unfold = () => {
    fill();
    element.open = true;
  };
  if (open) element.unfold();
  return element;
}

// Appends the first rows to `parent`, and returns a button for the next ones.
function paged(parent, items, rowOf, first = PAGE_SIZE) {
  let shown = 0;
  const button = h("button", { class: "more", type: "button", onclick: () => show(5 * PAGE_SIZE) });
  function show(count) {
    parent.append(...items.slice(shown, shown + count).map(rowOf));
    shown += count;
    button.hidden = shown >= items.length;
    button.textContent = `${number(Math.max(0, items.length - shown))} more …`;
  }
  show(first);
  return button;
}

function pagedTable(head, items, rowOf, nothing) {
  if (!items.length) return h("p", { class: "card muted" }, nothing);
  const body = h("tbody", {});
  const headings = head.map((heading) => h("th", { scope: "col" }, heading));
  const table = h("table", { class: "rows" }, h("thead", {}, h("tr", {}, headings)), body);
  return h("div", { class: "card scroll" }, table, paged(body, items, rowOf));
}

function definitions(className, pairs) {
  const rows = pairs.filter(([, value]) => value);
  return h("dl", { class: className }, rows.map(([term, value]) => (
    [h("dt", {}, term), h("dd", {}, value)]
  )));
}

function copyable(text) {
  const block = h("pre", {}, text);
  async function copy(event) {
    getSelection().selectAllChildren(block);
    try {
      await navigator.clipboard.writeText(text);
      event.target.textContent = "Copied";
    } catch {
      event.target.textContent = "Selected";
    }
  }
  return h("div", { class: "copy" }, block, h("button", { type: "button", onclick: copy }, "Copy"));
}
