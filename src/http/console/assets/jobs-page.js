// Every job, the newest first.

import { getAll } from "./api.js";
import { el } from "./dom.js";
import { moment } from "./format.js";
import { jobKind, jobStatus, jobSubject } from "./job-labels.js";
import { links } from "./links.js";
import { link, muted, table } from "./widgets.js";

export async function jobsPage() {
  const jobs = (await getAll("/admin/jobs")).reverse();
  const columns = [
    { label: "Job", cell: (job) => link(links.job(job.id), jobKind(job)) },
    { label: "Subject", cell: jobSubject },
    { label: "Status", cell: jobStatus },
    { label: "Started", cell: ({ created_at: time }) => moment(time) },
  ];
  return {
    title: "Jobs",
    subtitle: "Training, simulation, evaluation and comparison run in the background.",
    content: el("div.card", jobs.length > 0 ? table(columns, jobs) : muted("No job has been started yet.")),
  };
}
