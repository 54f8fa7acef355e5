// The console's addresses. They lie after the #, so a patient's id never reaches a server's log through them.

import { path } from "./api.js";

// The demonstration model misjudges this patient at first, so there is some learning to watch.
const FIRST_SEED = 10;

export const links = {
  programs: "#/",
  program: (program) => path`#/programs/${program}`,
  patient: (program, patient) => path`#/programs/${program}/patients/${patient}`,
  walkthrough: (program, seed = FIRST_SEED) => path`#/programs/${program}/walkthroughs/${seed}`,
  monitoring: (program) => path`#/programs/${program}/monitoring`,
  datasets: "#/datasets",
  dataset: (id) => path`#/datasets/${id}`,
  models: "#/models",
  model: (id) => path`#/models/${id}`,
  jobs: "#/jobs",
  job: (id) => path`#/jobs/${id}`,
};

/** Draws the present page again, from the server. */
export const refresh = () => dispatchEvent(new HashChangeEvent("hashchange"));

export function go(link) {
  if (location.hash === link) refresh();
  else location.hash = link;
}
