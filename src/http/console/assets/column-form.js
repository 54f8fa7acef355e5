// The preview of a table, where the analyst says what each column means.

import { Problem } from "./api.js";
import { el } from "./dom.js";
import { fieldGrid, selectField, textField } from "./fields.js";
import { form } from "./form.js";
import { DASH, integer, percent, range, sentence } from "./format.js";
import { disclosure, notice, table } from "./widgets.js";

const ROLES = [
  ["patient", "Patient"],
  ["time", "Time"],
  ["treatment", "Treatment"],
  ["outcome", "Outcome"],
  ["feature", "Feature"],
  ["categorical", "Feature, as categories"],
  ["propensity", "Propensity"],
];
const MOST_COUNTED = 1000;

/**
 * `save` gets the parameters of `POST /admin/datasets`.
 * The map `chosen` outlives the form, so that reading the file again loses nothing.
 */
export function columnForm(columns, chosen, save) {
  const rows = columns.map((column) => ({ ...column, role: roleField(column) }));
  const [goal, ...others] = settingFields();
  const fields = [...rows.map(({ role }) => role), goal, ...others];
  for (const { name, control } of fields) {
    control.value = chosen.get(name) ?? "";
    control.addEventListener("change", () => chosen.set(name, control.value));
  }

  function submit(values) {
    const having = (...roles) => rows.filter(({ role }) => roles.includes(values[role.name])).map(({ name }) => name);
    if (having("treatment").length === 0) throw new Problem("no_role", "give one column the role Treatment");
    if (having("outcome").length !== 1) throw new Problem("no_role", "give exactly one column the role Outcome");
    const settings = [goal, ...others].map(({ name }) => [name, values[name]]);
    const byRole = ROLES.map(([role]) => [role, having(role)]);
    // An empty `features` says that none was forgotten, and `feature` can carry a name with a comma.
    const features = { features: "", feature: having("feature", "categorical") };
    return save({ ...Object.fromEntries([...settings, ...byRole]), ...features });
  }

  const caution = "A feature must be known before the treatment is chosen. One measured afterwards misleads the model.";
  return form({
    fields,
    layout: [
      notice("info", caution),
      el("div.column-roles", previewTable(rows)),
      fieldGrid(goal),
      disclosure("More settings", fieldGrid(others)),
    ],
    label: "Save dataset",
    submit,
  });
}

function roleField({ name }) {
  const label = el("span.unseen", `Role of ${name}`);
  const mentions = [JSON.stringify(name)];
  return selectField({ name: `role.${name}`, label, choices: ROLES, blank: "Not used", mentions });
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
    textField({ name: "positive", label: "The outcome's “yes”", hint: "For an outcome with two values" }),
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
