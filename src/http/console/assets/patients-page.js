// Finds a patient, or adds one.

import { get, getProgram, path, Problem } from "./api.js";
import { el, fill } from "./dom.js";
import { textField } from "./fields.js";
import { form } from "./form.js";
import { DASH, sentence } from "./format.js";
import { go, links } from "./links.js";
import { programFrame } from "./program-frame.js";
import { button, card, link, muted, notice, stack, table } from "./widgets.js";

const PAGE_SIZE = 25;
// Every search is a row in the audit trail, so it waits for a pause in the typing.
const TYPING_PAUSE_MS = 200;

export async function patientsPage({ name, isAdmin }) {
  const program = await getProgram(name);
  const results = stack();
  const id = textField({
    name: "patient",
    label: "Patient id",
    hint: "Type to search. An id that is not in the list starts a new chart.",
    required: true,
    autofocus: true,
  });

  const typed = () => id.control.value.trim() || undefined;

  async function search(earlier = [], after = undefined) {
    const prefix = typed();
    const query = { starts_with: prefix, after, limit: PAGE_SIZE };
    const page = await get(path`/v1/programs/${name}/patients`, query);
    if (prefix !== typed()) return;
    const patients = [...earlier, ...page.items];
    const more = page.next && button("Show more", () => searchOrExplain(patients, page.next), "quiet");
    const none = muted(prefix ? "No patient's id starts with that." : "This program has no patients yet.");
    fill(results, patients.length > 0 ? patientTable(name, patients) : none, more);
    if (after) results.querySelectorAll("a")[earlier.length]?.focus();
  }

  const searchOrExplain = (...from) =>
    search(...from).catch((error) => fill(results, notice("error", sentence(error.message))));

  let timer;
  id.control.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => results.isConnected && searchOrExplain(), TYPING_PAUSE_MS);
  });

  function submit({ patient }) {
    // A browser would read these as steps in the path.
    if (/^\.\.?$/.test(patient)) throw new Problem("invalid_name", "patient: an id cannot be only one or two dots");
    go(links.patient(name, patient));
  }

  await search();
  const finder = card({ title: "Find or add a patient" }, form({ fields: [id], label: "Open chart", submit }));
  const content = el("div.with-side", finder, card({ title: "Patients" }, results));
  return { ...programFrame(program, isAdmin), content };
}

function patientTable(program, patients) {
  const columns = [
    { label: "Patient", cell: ({ patient }) => link(links.patient(program, patient), patient) },
    { label: "Latest visit", numeric: true, cell: ({ last_visit: visit }) => visit || DASH },
  ];
  return table(columns, patients);
}
