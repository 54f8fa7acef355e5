// What a job can run on, as choices for a field. Each value is the part of the job's request that names it.

import { getAll } from "./api.js";
import { count, shortId } from "./format.js";

export async function loadSources() {
  const lists = ["/admin/datasets", "/v1/programs", "/admin/simulators"];
  const [datasets, programs, simulators] = await Promise.all(lists.map((address) => getAll(address)));
  return { datasets: datasets.toReversed(), programs, simulators };
}

export const datasetChoice = ({ id, outcome, patients }) => [
  { dataset: id },
  `Dataset ${shortId(id)}: ${outcome.name}, ${count(patients, "patient")}`,
];
export const programChoice = ({ name }) => [{ program: name }, `The patients of ${name}`];
export const simulatorChoice = ({ name }) => [{ simulator: name }, `Simulator ${name}`];
