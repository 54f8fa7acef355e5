// Follows a job while it runs, and then shows what came of it.

import { get, getProgram, path, request } from "./api.js";
import { el, fill } from "./dom.js";
import { form } from "./form.js";
import { percent, sentence } from "./format.js";
import { jobKind, jobStatus, jobSubject } from "./job-labels.js";
import { jobResult, lossCurve } from "./job-results.js";
import { links, refresh } from "./links.js";
import { button, card, notice, stack } from "./widgets.js";

const POLL_MS = 400;

const isUnfinished = ({ status }) => status === "queued" || status === "running";

export async function jobPage({ id, signal }) {
  const address = path`/admin/jobs/${id}`;
  const first = await get(address);
  const [status, share, curve, result] = [el("span", { role: "status" }), el("span"), el("div"), stack()];
  const bar = el("progress", { max: 1, "aria-label": "Progress" });
  const cancel = form({ label: "Cancel job", kind: "plain", submit: () => request("DELETE", address) });
  const running = el("div.player", bar, share, cancel);

  function show(job) {
    if (status.textContent !== job.status) fill(status, jobStatus(job));
    bar.value = job.progress;
    share.textContent = percent(job.progress);
    running.hidden = !isUnfinished(job);
    fill(curve, lossCurve(job.losses ?? job.result?.losses ?? []));
  }

  async function follow(job) {
    show(job);
    while (isUnfinished(job)) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (signal.aborted) return;
      job = await get(address);
      show(job);
    }
    fill(result, await jobResult(job));
  }

  const synthetic = await isSynthetic(first.request).catch(unlessDeleted);
  follow(first).catch((error) =>
    fill(result, notice("error", el("p", sentence(error.message)), button("Try again", refresh))),
  );
  return {
    title: jobKind(first),
    parent: { label: "Jobs", href: links.jobs },
    synthetic,
    content: [card({ title: jobSubject(first), aside: status }, running, curve), result],
  };
}

/** A job outlives its model and its program. */
function unlessDeleted(error) {
  if (!["unknown_model", "unknown_program"].includes(error.code)) throw error;
}

async function isSynthetic({ model, program, simulator }) {
  if (model) return (await get(path`/admin/models/${model}`)).synthetic;
  return program ? (await getProgram(program)).synthetic : Boolean(simulator);
}
