// The address says what is shown, so every view and every row can be linked to.
function route() {
  const state = new URLSearchParams(location.hash.slice(1));
  const run = RUNS.get(state.get("run"));
  let view = "overview";
  if (!RUNS.size || (state.get("view") === "benchmarks" && document.getElementById("benchmarks"))) {
    view = "benchmarks";
  } else if (RUNS.size > 1 && state.get("view") === "compare") view = "compare";
  else if (RUNS.size > 1 && run) view = "run";

  const contents = {
    overview: () => (RUNS.size > 1 ? findingsView(state) : runView(DATA.runs[0], state)),
    run: () => runView(run, state),
    compare: () => compareView(state),
    benchmarks: () => [],
  }[view]();
  document.getElementById("view").replaceChildren(h("div", {}, contents));
  for (const id of ["overview", "benchmarks"]) {
    document.getElementById(id)?.toggleAttribute("hidden", view !== id);
  }
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  }
  const linked = document.querySelector(".linked");
  if (linked) linked.scrollIntoView();
  else scrollTo(0, 0);
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
}

// Paper cannot be clicked: open the environment, and whatever leads to a failure.
function unfoldForPrint() {
  document.querySelector(".environment")?.unfold();
  for (const level of [".area", ".requirement", ".check"]) {
    for (const row of document.querySelectorAll(level)) {
      if (row.querySelector(":scope > summary :is(.failed, .warning, .waived)")) row.unfold();
    }
  }
}

document.getElementById("theme").addEventListener("click", switchTheme);
addEventListener("beforeprint", unfoldForPrint);
addEventListener("hashchange", route);
route();
