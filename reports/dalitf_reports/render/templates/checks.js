// The results of one run, as a tree of areas, requirements and checks.
const URGENT = ["failed", "warning"];

const urgencyOf = (run, checks) => Math.min(...checks.map((c) => OUTCOMES.indexOf(outcomeOf(run, c))));
const needsAttention = (run, check) => urgencyOf(run, [check]) < OUTCOMES.indexOf("passed");

function counts(run, checks) {
  const groups = grouped(checks, (check) => outcomeOf(run, check));
  return h("span", { class: "counts" }, OUTCOMES.filter((outcome) => groups.has(outcome)).map(
    (outcome) => pill(outcome, `${number(groups.get(outcome).length)} ${LABELS[outcome]}`),
  ));
}

// What went wrong is shown at once, and the rest is a click away.
function firstPage(items, didNotPass, wanted) {
  return Math.max(Math.min(items.filter(didNotPass).length || Infinity, PAGE_SIZE), wanted + 1);
}

function waiverNote(run, id) {
  const { origin, reason } = run.waivers.get(id) ?? { origin: "unknown", reason: "" };
  return [h("strong", {}, id), " ", tag(origin), " ", prose(reason)];
}

function checkRow(run, check, state, open) {
  const outcome = outcomeOf(run, check);
  const details = detailsOf(run, check);
  const faults = faultsOf(run, check);
  const linked = state.get("check") === check.id;
  const byChance = PASSES.includes(outcome) && faults.some((fault) => fault.by_chance);
  const summary = [
    pill(outcome), h("code", {}, check.id),
    h("span", { class: "gist" }, byChance ? "May pass by chance" : details.message.slice(0, 200)),
    permalink({ run: run.slug, check: check.id }),
  ];
  const contents = () => [definitions("detail", [
    ["Status", details.status || "passed"],
    ["Message", block(details.message)],
    ["Reproduce", details.reproduce && copyable(details.reproduce)],
    ["Script", run.scripts[check.index] && copyable(run.scripts[check.index])],
    ["Triage", details.cause && [details.cause, block(details.triage)]],
    ["Known fault", faults.length > 0 && faults.map((fault) => faultNote(run, fault, outcome))],
    ["Waiver", outcome === "waived" && waiverNote(run, details.waiver)],
    ["Stack", block(details.stack)],
    ["Output", block(details.output)],
  ])];
  return fold(`check${linked ? " linked" : ""}`, `check ${check.index}`, summary, contents, open || linked);
}

function sourceNote(run, requirement) {
  const { source, links } = run.requirements.get(requirement) ?? {};
  return source && h("p", { class: "source" }, prose(`Source: ${source}`),
    links.map((href) => h("a", { href, rel: "noreferrer" }, href.replace("https://", ""))));
}

function requirementRow(run, checks, state, open) {
  const { requirement, level } = checks[0];
  const sorted = [...checks].sort((a, b) => urgencyOf(run, [a]) - urgencyOf(run, [b]));
  const wanted = sorted.findIndex((check) => check.id === state.get("check"));
  const linked = state.get("requirement") === requirement;
  const notable = (check) => needsAttention(run, check);
  const summary = [
    h("span", { class: "name" }, requirement), tag(level),
    h("span", { class: "grow" }, prose(statementOf(run, requirement))),
    counts(run, checks), permalink({ run: run.slug, requirement }),
  ];
  function contents() {
    const list = h("div", {});
    const opens = (check) => notable(check) && wanted < 0 && check === sorted[0];
    const rowOf = (check) => checkRow(run, check, state, opens(check));
    const more = paged(list, requirement, sorted, rowOf, firstPage(sorted, notable, wanted));
    return [sourceNote(run, requirement), list, more];
  }
  const className = `requirement${linked ? " linked" : ""}`;
  return fold(className, requirement, summary, contents, open || linked || wanted >= 0);
}

function tree(run, checks, state) {
  const urgent = (check) => URGENT.includes(outcomeOf(run, check));
  const linked = (check) => (
    check.id === state.get("check") || check.requirement === state.get("requirement")
  );
  const filtered = isFiltered(state);
  const byRequirement = (some) => [...grouped(some, (check) => check.requirement).values()];
  const fewInAll = filtered && byRequirement(checks).length <= FEW;
  const fewUrgent = byRequirement(checks.filter(urgent)).length <= FEW;
  const rows = [...grouped(checks, (check) => check.area)].map(([area, inArea]) => {
    const summary = [h("span", { class: "name grow" }, area), counts(run, inArea)];
    function contents() {
      const notable = (some) => some.some((check) => needsAttention(run, check));
      const rank = (some) => (notable(some) ? urgencyOf(run, some) : OUTCOMES.length);
      const sorted = byRequirement(inArea).sort((a, b) => rank(a) - rank(b));
      const wanted = filtered ? sorted.length : sorted.findIndex((some) => some.some(linked));
      const open = (some) => fewInAll || (fewUrgent && some.some(urgent));
      const list = h("div", {});
      const rowOf = (some) => requirementRow(run, some, state, open(some));
      return [list, paged(list, `area ${area}`, sorted, rowOf, firstPage(sorted, notable, wanted))];
    }
    return fold("area", `area ${area}`, summary, contents, filtered || inArea.some(urgent) || inArea.some(linked));
  });
  return h("div", { class: "card tree" }, rows);
}
