// One run: its verdict, and a tree of areas, requirements and checks.
const URGENT = ["failed", "warning"];
const FEW = 8;

const urgencyOf = (run, checks) => Math.min(...checks.map((c) => OUTCOMES.indexOf(outcomeOf(run, c))));
const isTroubled = (run, check) => urgencyOf(run, [check]) < OUTCOMES.indexOf("passed");

function counts(run, checks) {
  const groups = grouped(checks, (check) => outcomeOf(run, check));
  return h("span", { class: "counts" }, OUTCOMES.filter((outcome) => groups.has(outcome)).map(
    (outcome) => pill(outcome, `${number(groups.get(outcome).length)} ${LABELS[outcome]}`),
  ));
}

// What went wrong is shown at once, and the rest is a click away.
function firstPage(items, isTroubled, wanted) {
  return Math.max(Math.min(items.filter(isTroubled).length || Infinity, PAGE_SIZE), wanted + 1);
}

function waiverNote(run, id, outcome) {
  const { origin, reason } = run.waivers.get(id) ?? { origin: "unknown", reason: "" };
  const mended = outcome === "mended" && " This check passes, so the fault is fixed here.";
  return [h("strong", {}, id), " ", tag(origin), " ", ...prose(reason), mended];
}

function checkRow(run, check, state, open) {
  const outcome = outcomeOf(run, check);
  const details = detailsOf(run, check);
  const block = (text) => text && h("pre", {}, text);
  const linked = state.get("check") === check.id;
  const summary = [
    pill(outcome), h("code", {}, check.id),
    h("span", { class: "gist" }, details.message.slice(0, 200)),
    permalink({ run: run.slug, check: check.id }),
  ];
  const contents = () => [definitions("detail", [
    ["Status", details.ending || "passed"],
    ["Message", block(details.message)],
    ["Triage", details.blame && [details.blame, block(details.triage)]],
    ["Waiver", details.waiver && waiverNote(run, details.waiver, outcome)],
    ["Reproduce", details.reproduce && copyable(details.reproduce)],
    ["Stack", block(details.stack)],
    ["Output", block(details.output)],
  ])];
  return fold(`check${linked ? " linked" : ""}`, summary, contents, open || linked);
}

function requirementRow(run, checks, state, open) {
  const { requirement, level } = checks[0];
  const source = run.requirements.get(requirement)?.source;
  const sorted = [...checks].sort((a, b) => urgencyOf(run, [a]) - urgencyOf(run, [b]));
  const wanted = sorted.findIndex((check) => check.id === state.get("check"));
  const linked = state.get("requirement") === requirement;
  const troubled = (check) => isTroubled(run, check);
  const summary = [
    h("span", { class: "name" }, requirement), tag(level),
    h("span", { class: "grow" }, prose(statementOf(run, requirement))),
    counts(run, checks), permalink({ run: run.slug, requirement }),
  ];
  function contents() {
    const list = h("div", {});
    const leads = (check) => troubled(check) && wanted < 0 && check === sorted[0];
    const rowOf = (check) => checkRow(run, check, state, leads(check));
    const more = paged(list, sorted, rowOf, firstPage(sorted, troubled, wanted));
    return [source && h("p", { class: "source" }, prose(`Source: ${source}`)), list, more];
  }
  const className = `requirement${linked ? " linked" : ""}`;
  return fold(className, summary, contents, open || linked || wanted >= 0);
}

function tree(run, checks, state) {
  if (!checks.length) return h("p", { class: "card muted" }, "Nothing matches.");
  const urgent = (check) => URGENT.includes(outcomeOf(run, check));
  const linked = (check) => (
    check.id === state.get("check") || check.requirement === state.get("requirement")
  );
  const filtered = state.has("q") || state.has("show");
  const byRequirement = (some) => [...grouped(some, (check) => check.requirement).values()];
  const fewInAll = filtered && byRequirement(checks).length <= FEW;
  const fewUrgent = byRequirement(checks.filter(urgent)).length <= FEW;
  const rows = [...grouped(checks, (check) => check.area)].map(([area, inArea]) => {
    const summary = [h("span", { class: "name grow" }, area), counts(run, inArea)];
    function contents() {
      const troubled = (some) => some.some((check) => isTroubled(run, check));
      const rank = (some) => (troubled(some) ? urgencyOf(run, some) : OUTCOMES.length);
      const sorted = byRequirement(inArea).sort((a, b) => rank(a) - rank(b));
      const wanted = filtered ? sorted.length : sorted.findIndex((some) => some.some(linked));
      const open = (some) => fewInAll || (fewUrgent && some.some(urgent));
      const list = h("div", {});
      const rowOf = (some) => requirementRow(run, some, state, open(some));
      return [list, paged(list, sorted, rowOf, firstPage(sorted, troubled, wanted))];
    }
    return fold("area", summary, contents, filtered || inArea.some(urgent) || inArea.some(linked));
  });
  return h("div", { class: "card tree" }, rows);
}

function results(run, state) {
  const checks = checksOf(run);
  const groups = grouped(checks, (check) => outcomeOf(run, check));
  const list = h("div", {});
  const filters = ["", ...OUTCOMES.filter((outcome) => groups.has(outcome))].map((outcome) => {
    const text = outcome
      ? `${SIGNS[outcome]} ${number(groups.get(outcome).length)} ${LABELS[outcome]}`
      : `All ${number(checks.length)}`;
    const onclick = () => {
      remember(state, "show", outcome);
      redraw();
    };
    return h("button", { type: "button", class: outcome, value: outcome, onclick }, text);
  });
  function redraw() {
    const show = state.get("show") ?? "";
    const matches = searcher(state.get("q"));
    for (const button of filters) button.setAttribute("aria-pressed", button.value === show);
    const shown = show ? groups.get(show) ?? [] : checks;
    list.replaceChildren(tree(run, shown.filter((c) => matches(() => searchable(run, c))), state));
  }
  redraw();
  const search = searchBox(state, "Search checks and messages", redraw);
  return checks.length ? [h("div", { class: "toolbar" }, filters, search), list] : [];
}

function runView(run, state) {
  const { sign, words, tone, meaning } = run.status;
  const several = RUNS.size > 1;
  const facts = new Map(run.facts);
  const when = run.started && `started ${run.started}, took ${number(Math.round(run.seconds))} s`;
  const versions = ["TensorFlow", "DALI", "Python", "GPUs"].filter((label) => facts.has(label));
  const gist = [...versions.map((label) => `${label} ${facts.get(label)}`), when].filter(Boolean);
  const peers = peersOf(run);
  return [
    several && h("a", { class: "back", href: "#" }, "← All versions"),
    h(several ? "h1" : "h2", {}, run.label),
    h("div", { class: `verdict ${tone}` }, h("strong", {}, `${sign} ${words}`), h("span", {}, meaning),
      several && h("a", { href: compareLink(peers) }, `Compare with ${peers[1].label}`)),
    run.problem && h("div", { class: "card" }, h("pre", {}, DATA.texts[run.problem])),
    facts.has("Loader") && h("p", { class: "muted" }, `Loader: ${facts.get("Loader")}.`),
    fold("card environment", ["Environment ", h("span", { class: "muted" }, gist.join(" · "))],
      () => [definitions("facts", run.facts)], !checksOf(run).length),
    results(run, state),
  ];
}
