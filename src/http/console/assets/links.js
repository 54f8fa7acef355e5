// The console's addresses. They lie after the #, so a patient's id never reaches a server's log through them.

import { path } from "./api.js";

export const links = {
  programs: "#/",
  program: (program) => path`#/programs/${program}`,
  patient: (program, patient) => path`#/programs/${program}/patients/${patient}`,
  walkthrough: (program, seed = 1) => path`#/programs/${program}/walkthroughs/${seed}`,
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
