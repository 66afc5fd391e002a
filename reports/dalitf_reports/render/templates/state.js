// What the page remembers. The address has the view and its filters, so that they can be shared.
// The history entry has the open rows and the scroll position, for a reload and for Back.
const link = (parameters) => `#${new URLSearchParams(parameters)}`;
const recalled = (key) => history.state?.[key];
const remember = (key, value) => history.replaceState({ ...history.state, [key]: value }, "");

// Changes the address without drawing the page again. Each filter opens its own rows.
function setFilter(state, name, value) {
  if (value) state.set(name, value);
  else state.delete(name);
  history.replaceState(null, "", link(state));
}

function rememberScrolling() {
  let timer;
  const save = () => remember("scroll", scrollY);
  history.scrollRestoration = "manual";
  addEventListener("click", (event) => event.target.closest("a") && save());
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(save, 150);
  });
}

function setUpTheme() {
  const root = document.documentElement.dataset;
  // A browser can deny storage to a page, as in a sandboxed frame. The theme then lasts until a reload.
  const withStorage = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  };
  const stored = withStorage((storage) => storage.getItem("dalitf-theme"));
  if (stored) root.theme = stored;
  document.getElementById("theme").addEventListener("click", () => {
    const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.theme = dark ? "light" : "dark";
    withStorage((storage) => storage.setItem("dalitf-theme", root.theme));
  });
}
