// One patient's chart, and the changes to it. Each carries the ETag, so a stale page overwrites nothing.

import { get, getProgram, path, post, Problem, request } from "./api.js";

/** When a visit was, if that is known. An undated visit's `at` is only when it was entered. */
export const timeOf = (visit) => (visit?.undated ? undefined : visit?.at);

export class Chart extends EventTarget {
  program;
  visits = [];
  exclusions = [];
  /** The treatments that the standing exclusions cover. */
  ruledOut = new Set();
  /** What the next question leaves out, unless it sends its own list. */
  exclude = [];
  /** The patient's own, which go before the program's. */
  weights = {};
  etag;
  #programName;
  #address;
  /** Voided visits count, since their numbers are not given again. */
  #lastNumber = 0;

  constructor(programName, patient) {
    super();
    this.#programName = programName;
    this.patient = patient;
    this.#address = path`/v1/programs/${programName}/patients/${patient}`;
  }

  get exists() {
    return Boolean(this.etag);
  }

  get openVisit() {
    return this.visits.at(-1)?.treatment === null ? this.visits.at(-1) : undefined;
  }

  get closedVisits() {
    return this.visits.filter(({ treatment }) => treatment !== null);
  }

  get currentNumber() {
    return this.openVisit?.visit ?? this.#lastNumber + 1;
  }

  async load() {
    [this.program] = await Promise.all([getProgram(this.#programName), this.#readIfListed()]);
  }

  ask(question) {
    return this.#change(() => this.#ask(question));
  }

  setExclusions(change) {
    return this.#changeAndAskAgain("PUT", "/exclusions", change);
  }

  setWeights(weights, confirmed = []) {
    return this.#changeAndAskAgain("PUT", "/preferences", { weights, confirmed });
  }

  patchVisit(number, patch) {
    return this.#changeAndAskAgain("PATCH", `/visits/${number}`, patch);
  }

  voidVisit(number) {
    return this.#changeAndAskAgain("DELETE", `/visits/${number}`);
  }

  async erase() {
    return (await this.#write("DELETE", "")).json();
  }

  forecast(plans) {
    return post(`${this.#address}/forecasts`, { plans });
  }

  async #lookUp() {
    const { items } = await get(path`/v1/programs/${this.#programName}/patients`, { starts_with: this.patient });
    return items.find(({ patient }) => patient === this.patient);
  }

  async #readIfListed() {
    const listed = await this.#lookUp();
    if (!listed) return;
    this.#lastNumber = listed.last_visit;
    await this.#read();
  }

  async #read() {
    const response = await request("GET", this.#address);
    const { visits, exclusions, exclude, ruled_out: ruledOut, weights = {} } = await response.json();
    Object.assign(this, { visits, exclusions, exclude, weights, ruledOut: new Set(ruledOut) });
    this.etag = response.headers.get("ETag");
    this.#lastNumber = Math.max(this.#lastNumber, this.visits.at(-1)?.visit ?? 0);
  }

  async #write(method, suffix, body) {
    // A new chart has no ETag to send.
    if (!this.exists && (await this.#lookUp())) throw new Problem("stale_version", "the patient has been added");
    return request(method, this.#address + suffix, { body, etag: this.etag });
  }

  async #ask(question) {
    await this.#write("POST", "/recommendations", { ...question, visit: this.currentNumber });
    await this.#read();
  }

  async #change(work) {
    const before = this.etag;
    try {
      await work();
    } finally {
      if (this.etag !== before) this.dispatchEvent(new Event("change"));
    }
  }

  /** The answer on the screen must not outlive the facts that it rests on, such as the lack of an allergy. */
  #changeAndAskAgain(method, suffix, body) {
    return this.#change(async () => {
      await this.#write(method, suffix, body);
      await this.#read();
      if (!this.openVisit?.recommendation) return;
      const known = new Set(this.program.features.map(({ name }) => name));
      const context = Object.fromEntries(Object.entries(this.openVisit.context).filter(([name]) => known.has(name)));
      await this.#ask({ context, at: timeOf(this.openVisit), confirmed: Object.keys(context) }).catch((error) => {
        throw new Problem(error.code, `that was saved, but there is no new recommendation: ${error.message}`);
      });
    });
  }
}
