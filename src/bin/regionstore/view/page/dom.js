// Builds elements. Strings only ever become text nodes, so what players wrote stays text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {Element} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page lacks #${id}`);
  return element;
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {(Node | string)[]} children
 */
export function button(className, action, ...children) {
  const element = make("button", className, ...children);
  element.addEventListener("click", action);
  return element;
}

/**
 * Replaces what a list shows. Someone at the keyboard stays inside it.
 * @param {HTMLElement} section
 * @param {Node[]} children
 */
export function fill(section, children) {
  const hadFocus = section.contains(document.activeElement);
  section.replaceChildren(...children);
  if (hadFocus) section.querySelector("button")?.focus();
}

/**
 * @param {string[]} headings
 * @param {(Node | string | number)[][]} rows
 */
export function table(headings, rows) {
  /** @param {number} column */
  const style = (column) => (typeof rows[0]?.[column] === "number" ? "number" : "");
  /** @param {Node | string | number} cell */
  const content = (cell) => (typeof cell === "number" ? cell.toLocaleString() : cell);
  return make(
    "table",
    "",
    make("tr", "", ...headings.map((text, column) => make("th", style(column), text))),
    ...rows.map((row) =>
      make("tr", "", ...row.map((cell, column) => make("td", style(column), content(cell)))),
    ),
  );
}
