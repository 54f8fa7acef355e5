// Takes a file, and lists the tables that were taken before.

import { getAll, post } from "./api.js";
import { columnForm } from "./column-form.js";
import { el, fill, focusOn } from "./dom.js";
import { fieldGrid, selectField, textField } from "./fields.js";
import { form } from "./form.js";
import { count, integer, shortId } from "./format.js";
import { go, links } from "./links.js";
import { card, disclosure, link, muted, table } from "./widgets.js";

export async function datasetsPage() {
  const datasets = await getAll("/admin/datasets");
  return {
    title: "Data",
    subtitle: "A model learns from a table of past visits, with one row for each visit.",
    content: [upload(), datasets.length > 0 && card({ title: "Datasets" }, datasetTable(datasets.toReversed()))],
  };
}

function upload() {
  const preview = el("div");
  const picker = el("input.unseen", { type: "file", onchange: () => take(picker.files[0]) });
  const fields = readingFields();
  const reader = form({ fields, layout: fieldGrid(fields), label: "Read again", kind: "plain", submit: read });
  const settings = disclosure("How the file is written", reader);
  const status = el("span.muted", { role: "status" }, "CSV or other text, gzip, or .xlsx");
  const meanings = new Map();
  let file;

  function take(chosen) {
    if (!chosen) return;
    file = chosen;
    status.textContent = file.name;
    settings.hidden = false;
    reader.requestSubmit();
    // Otherwise the same file, once mended, could not be chosen again.
    picker.value = "";
  }

  async function read(reading) {
    const sent = file;
    fill(preview);
    const found = await post("/admin/datasets/preview", sent, reading).catch((error) => {
      settings.open = true;
      throw error;
    });
    if (sent !== file) return read(reading);
    const open = ({ id }) => go(links.dataset(id));
    const save = (meaning) => post("/admin/datasets", sent, { ...reading, ...meaning }).then(open);
    const size = muted(`${count(found.rows, "row")}, ${count(found.columns.length, "column")}`);
    fill(preview, card({ title: "What the columns mean", aside: size }, columnForm(found.columns, meanings, save)));
    focusOn(preview.querySelector("h2"));
  }

  settings.hidden = true;
  const zone = dropZone(take, picker, el("strong", "Drop a file here, or choose one"), status);
  return [card({ title: "Add a table" }, zone, settings), preview];
}

function dropZone(take, ...content) {
  const hover = (isOver) => (event) => {
    event.preventDefault();
    zone.classList.toggle("hovered", isOver);
  };
  const handlers = { ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) };
  const zone = el("label.drop-zone", handlers, content);
  zone.addEventListener("drop", (event) => take(event.dataTransfer.files[0]));
  return zone;
}

function readingFields() {
  const blank = "Detect";
  const orders = [["dmy", "Day first"], ["mdy", "Month first"]];
  return [
    textField({ name: "charset", label: "Text encoding", placeholder: "UTF-8", suggestions: ["windows-1252"] }),
    selectField({ name: "decimal", label: "Decimal mark", blank, choices: [["point", "Point"], ["comma", "Comma"]] }),
    selectField({ name: "date_order", label: "Dates", blank, choices: orders }),
  ];
}

function datasetTable(datasets) {
  const columns = [
    { label: "Dataset", cell: ({ id }) => link(links.dataset(id), shortId(id)) },
    { label: "Outcome", cell: ({ outcome }) => outcome.name },
    { label: "Patients", numeric: true, cell: ({ patients }) => integer(patients) },
    { label: "Visits", numeric: true, cell: ({ visits }) => integer(visits) },
    { label: "Treatments", numeric: true, cell: ({ treatments }) => Object.keys(treatments).length },
    { label: "Features", numeric: true, cell: ({ features }) => features.length },
  ];
  return table(columns, datasets);
}
