// Deleting for good, and saying what is left to do afterwards.

import { path, Problem, request } from "./api.js";
import { formDialog } from "./dialog.js";
import { el } from "./dom.js";
import { textField } from "./fields.js";
import { sentence, shortId } from "./format.js";
import { go, links } from "./links.js";
import { noteOnNextPage } from "./shell.js";
import { announce, notice } from "./widgets.js";

/** An announcement fades, so what someone may have to act on stays on the next page. */
export function leaveDeleted(next, text, unfinished, remarks = []) {
  const lines = [unfinished && sentence(`The database's files are not clean yet: ${unfinished}`), ...remarks];
  const shown = lines.filter(Boolean).map((line) => el("p", line));
  if (shown.length > 0) noteOnNextPage(notice("warning", el("p", el("strong", text)), shown));
  announce(text);
  go(next);
}

async function remove(address, query) {
  const response = await request("DELETE", address, { query });
  return response.status === 204 ? {} : response.json();
}

export function deleteDataset(id) {
  formDialog({
    title: "Delete this dataset?",
    text: "Models that were trained on it stay.",
    label: "Delete dataset",
    kind: "danger",
    submit: () => remove(path`/admin/datasets/${id}`),
    done: ({ unfinished }) => leaveDeleted(links.datasets, "The dataset is deleted.", unfinished),
  });
}

export function deleteModel(id) {
  formDialog({
    title: `Delete model ${shortId(id)}?`,
    text: "Its recommendations stay in the charts, but cannot be computed again. No program can roll back to it.",
    label: "Delete model",
    kind: "danger",
    submit: () => remove(path`/admin/models/${id}`),
    done: ({ unfinished }) => leaveDeleted(links.models, `Model ${shortId(id)} is deleted.`, unfinished),
  });
}

export function deleteProgram(name, hasPatients) {
  if (hasPatients) return deleteProgramAndPatients(name);

  // A patient may have come since the page was drawn, and this dialog's yes does not cover erasing them.
  const submit = () =>
    remove(path`/admin/programs/${name}`).catch((error) => {
      if (error.code !== "program_has_patients") throw error;
      return { isRefused: true };
    });

  formDialog({
    title: `Delete ${name}?`,
    text: "Its settings and its FHIR mapping go with it. Its models stay.",
    label: "Delete program",
    kind: "danger",
    submit,
    done: ({ isRefused, unfinished }) =>
      isRefused ? deleteProgramAndPatients(name) : leaveDeleted(links.programs, `${name} is deleted.`, unfinished),
  });
}

function deleteProgramAndPatients(name) {
  function submit({ program }) {
    if (program !== name) throw new Problem("mismatch", "program: that is not this program's name");
    return remove(path`/admin/programs/${name}`, { erase_patients: true });
  }

  formDialog({
    title: `Delete ${name}, and erase all its patients?`,
    text:
      "This program has patients. Every chart goes for good, with the settings and the FHIR mapping. " +
      "This cannot be undone. Models stay, and a kernel model may hold the visits that it was trained on.",
    fields: [textField({ name: "program", label: "Type the program's name", required: true })],
    label: "Erase patients and delete program",
    kind: "danger",
    submit,
    done: ({ unfinished }) => leaveDeleted(links.programs, `${name} is deleted, with its patients.`, unfinished),
  });
}
