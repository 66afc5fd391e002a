// Under the grid: each requirement that is broken somewhere, and in which runs.
const FINDINGS = ["failed", "warning", "waived", "noted"];

function findings() {
  const found = new Map();
  for (const run of DATA.runs) {
    for (const index of Object.keys(run.details)) {
      const check = CHECKS[index];
      const outcome = outcomeOf(run, check);
      if (!FINDINGS.includes(outcome)) continue;
      const key = `${outcome} ${check.requirement}`;
      if (!found.has(key)) found.set(key, { outcome, check, runs: new Set(), texts: new Set() });
      found.get(key).runs.add(run);
      found.get(key).texts.add(check.id).add(detailsOf(run, check).message);
    }
  }
  const urgency = (finding) => FINDINGS.indexOf(finding.outcome);
  return [...found.values()].sort((a, b) => urgency(a) - urgency(b) || b.runs.size - a.runs.size);
}

function findingRow({ outcome, check, runs }) {
  const [first] = runs;
  const to = (run) => ({ href: link({ run: run.slug, requirement: check.requirement }) });
  const places = [...grouped(runs, (run) => `${run.cell.subject}, DALI ${run.cell.dali}, ${run.cell.tier}`)];
  return h("tr", {},
    h("td", { class: "tight" }, pill(outcome)),
    h("td", { class: "tight" }, h("a", to(first), check.requirement), h("small", {}, check.area)),
    h("td", {}, prose(statementOf(first, check.requirement))),
    h("td", { class: "where" }, places.map(([place, there]) => h("small", {}, `${place}: `,
      there.map((run) => [h("a", { ...to(run), title: run.label }, run.cell.tensorflow), " "]),
    ))),
  );
}

function findingsView(state) {
  const all = findings();
  const list = h("div", {});
  function redraw() {
    const matches = searcher(state.get("q"));
    const shown = all.filter(({ check, runs: [run], texts }) => matches(() => (
      [...searchable(run, check), ...texts]
    )));
    const nothing = all.length ? "Nothing matches." : "No check that ran has failed.";
    const head = ["Outcome", "Requirement", "Statement", "Where, by TensorFlow version"];
    list.replaceChildren(pagedTable(head, shown, findingRow, nothing));
  }
  redraw();
  return [
    h("h2", {}, "What fails, and where"),
    h("div", { class: "toolbar" }, searchBox(state, "Search requirements, checks and messages", redraw)),
    list,
  ];
}
