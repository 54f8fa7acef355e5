// What a job can run on, as choices for a field. Each value is the part of the job's request that names it.
// A third entry has the source's outcomes, where they are known.

import { getAll } from "./api.js";
import { count, shortId } from "./format.js";

export async function loadSources() {
  const lists = ["/admin/datasets", "/v1/programs", "/admin/simulators"];
  const [datasets, programs, simulators] = await Promise.all(lists.map((address) => getAll(address)));
  return { datasets: datasets.toReversed(), programs, simulators };
}

export const datasetChoice = ({ id, outcome, secondary, patients }) => [
  { dataset: id },
  `Dataset ${shortId(id)}: ${outcome.name}, ${count(patients, "patient")}`,
  { outcome, secondary },
];
export const programChoice = (program) => [{ program: program.name }, `The patients of ${program.name}`, program];
export const simulatorChoice = ({ name }) => [{ simulator: name }, `Simulator ${name}`];
