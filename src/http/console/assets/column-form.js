// The preview of a table, where the analyst says what each column means.

import { Problem } from "./api.js";
import { el } from "./dom.js";
import { fieldGrid, selectField, textField } from "./fields.js";
import { form } from "./form.js";
import { DASH, integer, percent, range, sentence } from "./format.js";
import { explainAmbiguity, outcomeSettings } from "./outcome-settings.js";
import { disclosure, notice, table } from "./widgets.js";

const ROLES = [
  ["patient", "Patient"],
  ["time", "Time"],
  ["treatment", "Treatment"],
  ["outcome", "Outcome"],
  ["event", "Event, of a time outcome"],
  ["feature", "Feature"],
  ["categorical", "Feature, as categories"],
  ["propensity", "Propensity"],
];
// Each is the goal of a secondary outcome.
const SECONDARY_ROLES = [
  ["minimize", "Secondary outcome, lower is better"],
  ["maximize", "Secondary outcome, higher is better"],
];
const MOST_COUNTED = 1000;

/**
 * `save` gets the parameters of `POST /admin/datasets`.
 * The map `chosen` outlives the form, so that reading the file again loses nothing.
 */
export function columnForm(columns, chosen, save) {
  const rows = columns.map((column) => ({ ...column, role: roleField(column) }));
  const [goal, ...others] = settingFields();
  const main = outcomeSettings();
  const secondary = new Map();
  const [fields, groups] = [[], el("div.stack")];
  const having = (...roles) => rows.filter(({ role }) => roles.includes(role.read())).map(({ name }) => name);

  function add(more) {
    fields.push(...more);
    for (const { name, control } of more) {
      control.value = chosen.get(name) ?? "";
      control.addEventListener("change", () => {
        chosen.set(name, control.value);
        update();
      });
    }
  }

  function update() {
    main.update(having("event").length > 0);
    const names = having("minimize", "maximize");
    for (const name of names.filter((name) => !secondary.has(name))) {
      const settings = outcomeSettings(name, columns.map((it) => it.name).filter((other) => other !== name));
      secondary.set(name, { ...settings, node: groups.appendChild(fieldGrid(settings.fields)) });
      add(settings.fields);
    }
    for (const [name, settings] of secondary) {
      settings.node.hidden = !names.includes(name);
      settings.update();
    }
    groups.hidden = names.length === 0;
  }

  function submit(values) {
    if (having("treatment").length === 0) throw new Problem("no_role", "give one column the role Treatment");
    if (having("outcome").length !== 1) throw new Problem("no_role", "give exactly one column the role Outcome");
    if (having("event").length > 1) throw new Problem("no_role", "give at most one column the role Event");
    const query = Object.fromEntries([
      ...[goal, ...others].map(({ name }) => [name, values[name]]),
      ...ROLES.map(([role]) => [role, having(role)]),
    ]);
    const goals = SECONDARY_ROLES.flatMap(([role]) => having(role).map((name) => ["secondary", `${name}:${role}`]));
    for (const [name, value] of [...goals, ...[main, ...secondary.values()].flatMap(({ read }) => read(values))]) {
      (query[name] ??= []).push(value);
    }
    // An empty `features` says that none was forgotten, and `feature` can carry a name with a comma.
    const features = { features: "", feature: having("feature", "categorical") };
    return save({ ...query, ...features }).catch((error) => explainAmbiguity(error, having("minimize", "maximize")));
  }

  add([...rows.map(({ role }) => role), goal, ...main.fields, ...others]);
  update();
  const caution = "A feature must be known before the treatment is chosen. One measured afterwards misleads the model.";
  return form({
    fields,
    layout: [
      notice("info", caution),
      el("div.column-roles", previewTable(rows)),
      fieldGrid(goal, main.fields),
      groups,
      disclosure("More settings", fieldGrid(others)),
    ],
    label: "Save dataset",
    submit,
  });
}

function roleField({ name }) {
  const label = el("span.unseen", `Role of ${name}`);
  const mentions = [JSON.stringify(name)];
  const choices = [...ROLES, ...SECONDARY_ROLES];
  return selectField({ name: `role.${name}`, label, choices, blank: "Not used", mentions });
}

function settingFields() {
  const goals = [["minimize", "Lower"], ["maximize", "Higher"]];
  const units = ["minutes", "hours", "days", "weeks", "months", "years"];
  const moments = { blank: "After its treatment", choices: [["next_visit", "Before its treatment"]] };
  return [
    // No default: a guessed direction gives a confidently wrong model.
    selectField({ name: "goal", label: "A better outcome is", choices: goals, blank: "", required: true }),
    selectField({ name: "outcome_at", label: "A row's outcome was measured", ...moments }),
    selectField({ name: "time_unit", label: "Unit of a numeric time", choices: units, blank: "Order only" }),
    textField({ name: "reference", label: "Compare treatments with", hint: "Default: the control, or the commonest" }),
    textField({ name: "missing", label: "Codes for no value", hint: "Such as 99, or AGE:99" }),
  ];
}

function previewTable(rows) {
  const values = ({ min, max, first, last, samples, problem }) => [
    min != null ? range([min, max], String) : first ? range([first, last], String) : null,
    el("small", samples.join(" · ") || DASH),
    problem && el("small.problem", sentence(problem)),
  ];
  const distinct = (column) => integer(column.distinct) + (column.distinct >= MOST_COUNTED ? "+" : "");
  const columns = [
    { label: "Column", cell: ({ name }) => name },
    { label: "Role", cell: ({ role }) => role.node },
    { label: "Type", cell: ({ type }) => type },
    { label: "Values", cell: values },
    { label: "Distinct", numeric: true, cell: distinct },
    { label: "Missing", numeric: true, cell: ({ missing }) => percent(missing) },
  ];
  return table(columns, rows);
}
