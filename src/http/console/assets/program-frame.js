// The heading and tabs that a program's pages share.

import { aim } from "./format.js";
import { links } from "./links.js";

export function programFrame({ name, outcome, synthetic }, isAdmin, seed) {
  const tabs = [
    ["Patients", links.program(name)],
    synthetic && ["Simulated patient", links.walkthrough(name, seed)],
    isAdmin && ["Monitoring", links.monitoring(name)],
  ];
  return { title: name, subtitle: `Outcome: ${aim(outcome)}`, synthetic, tabs: tabs.filter(Boolean) };
}
