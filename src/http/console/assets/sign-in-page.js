// Asks for a token. The address stays as it is, so a link to a patient still leads there.

import { signIn } from "./api.js";
import { el } from "./dom.js";
import { textField } from "./fields.js";
import { form } from "./form.js";
import { refresh } from "./links.js";

export function signInPage() {
  const token = textField({
    name: "token",
    label: "Token",
    hint: "Your administrator has it. It is kept until you close this tab.",
    type: "password",
    required: true,
    autofocus: true,
    codes: ["unknown_token"],
  });
  const submit = (values) => signIn(values.token).then(refresh);
  return { title: "Sign in", content: el("div.card.sign-in", form({ fields: [token], label: "Sign in", submit })) };
}
