"use strict";
// The runs, unpacked from what page_data.py wrote.
const DATA = JSON.parse(document.getElementById("data").textContent);
const DETAILS = ["ending", "message", "waiver", "reproduce", "blame", "triage", "stack", "output"];
const OUTCOMES = DATA.outcomes.map(([outcome]) => outcome);
const LABELS = Object.fromEntries(DATA.outcomes);
const SIGNS = {
  failed: "✗", not_run: "?", warning: "!", waived: "*",
  noted: "i", mended: "↑", passed: "✓", not_applicable: "–",
};
const RUNS = new Map(DATA.runs.map((run) => [run.slug, run]));
const CHECKS = DATA.checks.map(([id, requirement, area, level], index) => (
  { id, requirement, area, level, index }
));

for (const run of DATA.runs) {
  run.requirements = new Map(run.requirements.map(([id, statement, source]) => (
    [id, { statement: DATA.texts[statement], source: DATA.texts[source] }]
  )));
  run.waivers = new Map(run.waivers.map(([id, origin, reason]) => (
    [id, { origin, reason: DATA.texts[reason] }]
  )));
}

// Undefined where the run does not hold the check.
const outcomeOf = (run, check) => OUTCOMES[run.outcomes[check.index]];
const checksOf = (run) => CHECKS.filter((check) => outcomeOf(run, check));
const statementOf = (run, requirement) => run.requirements.get(requirement)?.statement ?? "";

function detailsOf(run, check) {
  const texts = run.details[check.index] ?? [];
  return Object.fromEntries(DETAILS.map((name, at) => [name, DATA.texts[texts[at] ?? 0]]));
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// A test for texts: they hold every word of the query between them.
function searcher(query) {
  const words = (query ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  return (textsOf) => {
    if (!words.length) return true;
    const text = textsOf().join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

function searchable(run, check) {
  const { message, waiver, ending } = detailsOf(run, check);
  const statement = statementOf(run, check.requirement);
  return [check.id, check.requirement, check.area, statement, message, waiver, ending];
}
