// Sliders that rank an answer's options by other weights. Nothing is stored until they are saved.

import { el, fill } from "./dom.js";
import { form } from "./form.js";
import { secondaryOf } from "./outcomes.js";
import { reweighed, sameWeights, weightField, weightsText } from "./weights.js";
import { button, notice } from "./widgets.js";

const SLIDER_STEPS = 100;

/** `show(options, isWhatIf)` draws the ranking, and `save(weights)` makes them the patient's. */
export function whatIf(answer, program, show, save) {
  const secondary = secondaryOf(program);
  const sliders = secondary.map((outcome) => slider(outcome, program.outcome, answer.weights[outcome.name], move));
  const weights = () => Object.fromEntries(sliders.map(({ outcome, weight }) => [outcome, weight()]));
  const status = el("div", { role: "status" });

  function move() {
    const isWhatIf = !sameWeights(secondary, weights(), answer.weights);
    const options = reweighed(answer, secondary, weights());
    show(options, isWhatIf);
    fill(status, isWhatIf && explanation(answer, options));
    node.querySelector(".actions").hidden = !isWhatIf;
  }

  function reset() {
    sliders.forEach((it) => it.reset());
    move();
    sliders[0].control.focus();
  }

  const node = form({
    fields: sliders,
    layout: [el("h3", "What if the outcomes were weighed otherwise?"), sliders.map((it) => it.node), status],
    label: "Save for this patient",
    kind: "plain",
    secondary: button("Reset", reset, "quiet"),
    submit: () => save(weights()),
  });
  node.classList.add("what-if");
  node.querySelector(".actions").hidden = true;
  return node;
}

function explanation({ options: [before], treatment, weights }, [first]) {
  return notice(
    "info",
    el("strong", `What if: ${first.treatment} would ${first.treatment === before.treatment ? "stay" : "come"} first. `),
    `Nothing is saved. The recommendation of ${treatment}, and each chance of being best, `,
    `belong to the stored weights: ${weightsText(weights)}.`,
  );
}

function slider(outcome, main, initial, moved) {
  const field = weightField(outcome, main, { value: initial, required: true });
  const max = reach(outcome, main, initial);
  const attributes = { type: "range", min: 0, max, step: max / SLIDER_STEPS, value: initial };
  const range = el("input", { ...attributes, "aria-label": `Slide the weight of ${outcome.name}`, oninput: slide });
  let weight = initial;

  function slide() {
    field.control.value = range.value;
    field.control.dispatchEvent(new Event("input"));
  }

  function type() {
    try {
      range.value = weight = field.read();
    } catch {
      // A number that is half typed leaves the ranking as it is.
      return;
    }
    moved();
  }

  function reset() {
    field.control.value = range.value = weight = initial;
    field.showError();
  }

  field.control.addEventListener("input", type);
  field.control.before(range);
  field.node.classList.add("slider");
  return { ...field, weight: () => weight, reset };
}

/** A round number well above the weight, and above that at which the two outcomes vary alike. */
function reach(outcome, main, weight) {
  const spread = ({ sd = 0.5 }) => sd;
  const least = Math.max(4 * weight, spread(main) / spread(outcome));
  const power = Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((digit) => Number(`${digit}e${power}`)).find((round) => round >= least);
}
