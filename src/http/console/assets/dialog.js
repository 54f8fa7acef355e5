// Something above the page. The browser keeps the focus inside it, and gives it back afterwards.

import { el, newId } from "./dom.js";
import { nodesOf } from "./fields.js";
import { form } from "./form.js";
import { button, muted, stack } from "./widgets.js";

/** `build(close)` returns the content. */
function openDialog(selector, title, build) {
  const id = newId();
  const content = build(() => dialog.close());
  const attributes = { "aria-labelledby": id, onclose: () => dialog.remove() };
  const dialog = el(selector, attributes, el("h2", { id }, title), content);
  document.body.append(dialog);
  dialog.showModal();
}

export function readingDialog(title, ...content) {
  openDialog("dialog.wide", title, (close) => stack(content, el("div.actions", button("Close", close))));
}

/** Takes a form's options, and closes once `submit` has succeeded. Then `done` gets what that returned. */
export function formDialog({ title, text, fields = [], layout = nodesOf(fields), submit, done, ...options }) {
  openDialog("dialog", title, (close) => {
    const cancel = button("Cancel", close);
    // A stray Enter must not destroy anything.
    cancel.autofocus = fields.length === 0;

    async function submitAndClose(values, confirmed) {
      const result = await submit(values, confirmed);
      close();
      done?.(result);
    }

    const content = [text && muted(text), layout];
    return form({ ...options, fields, layout: content, secondary: cancel, submit: submitAndClose });
  });
}
