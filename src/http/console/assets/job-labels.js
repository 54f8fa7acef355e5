// The words for a job.

import { shortId } from "./format.js";
import { badge } from "./widgets.js";

const KINDS = { train: "Training", simulate: "Simulation", evaluate: "Evaluation", compare: "Comparison" };
const TONES = { running: "accent", succeeded: "success", failed: "danger" };

export const jobKind = ({ kind }) => KINDS[kind];
export const jobStatus = ({ status }) => badge(status, TONES[status]);

export function jobSubject({ request: { model, dataset, program, simulator } }) {
  const records = dataset ? `dataset ${shortId(dataset)}` : `the patients of ${program}`;
  const source = simulator ? `simulator ${simulator}` : records;
  return model ? `Model ${shortId(model)} on ${source}` : `On ${source}`;
}
