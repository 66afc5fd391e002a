// Runs side by side, check by check.
const MOST_COLUMNS = 4;

const compareLink = (runs) => link({ view: "compare", runs: runs.map((run) => run.slug).join(" ") });
const settingOf = ({ cell }) => `TensorFlow ${cell.tensorflow}, DALI ${cell.dali}, ${cell.tier}`;

// The run, and the other subjects in its setting; failing those, the run next to it.
function peersOf(run) {
  const others = DATA.runs.filter((other) => other !== run);
  const peers = others.filter((other) => settingOf(other) === settingOf(run));
  const neighbour = others[Math.max(0, DATA.runs.indexOf(run) - 1)];
  return [run, ...(peers.length ? peers : [neighbour])].slice(0, MOST_COLUMNS);
}

function defaultColumns() {
  const settings = [...grouped(DATA.runs.filter((run) => checksOf(run).length), settingOf).values()];
  return peersOf((settings.find((runs) => runs.length > 1) ?? DATA.runs)[0]);
}

function pickers(columns) {
  const slots = columns.length < Math.min(MOST_COLUMNS, RUNS.size) ? [...columns, null] : columns;
  const onchange = () => {
    location.hash = compareLink(selects.map((select) => RUNS.get(select.value)).filter(Boolean));
  };
  const selects = slots.map((chosen, at) => {
    const select = h("select", { "aria-label": `Column ${at + 1}`, onchange },
      h("option", { value: "" }, chosen ? "Remove this column" : "Add a column"),
      DATA.runs.map((run) => h("option", { value: run.slug }, run.label)));
    select.value = chosen?.slug ?? "";
    return select;
  });
  return h("div", { class: "pickers" }, selects);
}

function compareRow(columns, check) {
  const statement = columns.map((run) => statementOf(run, check.requirement)).find(Boolean) ?? "";
  return h("tr", {},
    h("td", {}, h("code", {}, check.id), h("small", {}, prose(`${check.requirement}: ${statement}`))),
    columns.map((run) => {
      const outcome = outcomeOf(run, check);
      const href = link({ run: run.slug, check: check.id });
      return h("td", { class: "tight" }, outcome
        ? h("a", { href, title: detailsOf(run, check).message.slice(0, 300) }, pill(outcome))
        : h("span", { class: "muted" }, "absent"));
    }),
  );
}

function compareView(state) {
  const named = (state.get("runs") ?? "").split(" ").map((slug) => RUNS.get(slug)).filter(Boolean);
  const columns = named.length ? named : defaultColumns();
  const held = CHECKS.filter((check) => columns.some((run) => outcomeOf(run, check)));
  const differing = held.filter((check) => new Set(columns.map((run) => outcomeOf(run, check))).size > 1);
  const list = h("div", {});
  const filters = [["", `${number(differing.length)} that differ`], ["all", `All ${number(held.length)}`]]
    .map(([value, text]) => h("button", {
      type: "button", value,
      onclick() {
        remember(state, "show", value);
        redraw();
      },
    }, text));
  function redraw() {
    const show = state.get("show") ?? "";
    const matches = searcher(state.get("q"));
    for (const button of filters) button.setAttribute("aria-pressed", button.value === show);
    const shown = (show ? held : differing)
      .filter((check) => matches(() => columns.flatMap((run) => searchable(run, check))));
    const head = ["Check", ...columns.map((run) => [
      h("strong", {}, run.cell.subject), h("small", { class: "tight" }, settingOf(run)),
      h("span", { class: `pill ${run.status.tone}` }, `${run.status.sign} ${run.status.words}`),
    ])];
    const nothing = state.has("q") ? "Nothing matches." : "Every check has the same outcome.";
    list.replaceChildren(pagedTable(head, shown, (check) => compareRow(columns, check), nothing));
  }
  redraw();
  return [
    h("h1", {}, "Side by side"), pickers(columns),
    h("div", { class: "toolbar" }, filters, searchBox(state, "Search checks and messages", redraw)),
    list,
  ];
}
