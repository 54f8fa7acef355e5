// Builds elements. A string child always becomes a text node, so nobody's data is ever read as markup.

/** `el("a.button.primary", {href, onclick}, "text", [more])`. The attributes may be left out. */
export const el = builder((tag) => document.createElement(tag));
export const svg = builder((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

function builder(create) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const node = create(tag);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [name, value] of Object.entries(attributes)) {
      if (typeof value === "function") node.addEventListener(name.replace(/^on/, ""), value);
      else if (isShown(value)) node.setAttribute(name, value === true ? "" : value);
    }
    if (classes.length > 0) node.classList.add(...classes);
    return fill(node, children);
  };
}

const isShown = (value) => value != null && value !== false;

/** Replaces the children. Lists are flattened, and `false` and `null` are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isShown));
  return node;
}

/** Moves the keyboard and the screen reader to something that is not a control. */
export function focusOn(node) {
  node.tabIndex = -1;
  node.focus();
}

let idCount = 0;
export const newId = () => `id-${++idCount}`;
