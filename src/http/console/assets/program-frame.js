// The heading and tabs that a program's pages share.

import { aims } from "./format.js";
import { links } from "./links.js";

export function programFrame(program, isAdmin, seed) {
  const { name, synthetic } = program;
  const tabs = [
    ["Patients", links.program(name)],
    synthetic && ["Simulated patient", links.walkthrough(name, seed)],
    isAdmin && ["Monitoring", links.monitoring(name)],
  ];
  return { title: name, subtitle: aims(program), synthetic, tabs: tabs.filter(Boolean) };
}
