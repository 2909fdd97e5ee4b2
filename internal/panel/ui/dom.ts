// DOM helpers. Strings only ever become text nodes, so text from a web page cannot become markup.

type Child = Node | string | false | undefined;
type Attributes = Record<string, string | boolean | undefined | ((event: never) => unknown)>;

/** Creates an element. An attribute whose value is a function becomes a listener for that event. */
export function h<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value as EventListener);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  fill(element, ...children);
  return element;
}

export function fill(parent: ParentNode, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

const drawn = new WeakMap<Node, string>();

/**
 * Replaces an element's children, but only if `shown` has changed since the last call. The focus
 * moves to the new control that has the same data-key.
 */
export function redraw(parent: HTMLElement, shown: unknown, draw: () => Child[]): void {
  const state = JSON.stringify(shown);
  if (drawn.get(parent) === state) return;
  drawn.set(parent, state);
  const focused = parent.querySelector<HTMLElement>(':focus')?.dataset.key;
  fill(parent, ...draw());
  if (focused) parent.querySelector<HTMLElement>(`[data-key="${CSS.escape(focused)}"]`)?.focus();
}

const ICONS = {
  back: 'M19 12H5m6-6-6 6 6 6',
  forward: 'M5 12h14m-6-6 6 6-6 6',
  reload: 'M20 12a8 8 0 1 1-2.6-5.9L20 8.5M20 4v4.5h-4.5',
  chevron: 'M15 5l-7 7 7 7',
  plus: 'M12 5v14M5 12h14',
  cross: 'M6 6l12 12M18 6 6 18',
  check: 'M5 12.5l4.5 4.5L19 7.5',
  keyboard: 'M3 6h18v12H3zM7 10h.01M11 10h.01M15 10h2M7 14h10',
  fit: 'M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5',
  expand: 'M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6',
  outside: 'M14 4h6v6M20 4l-9 9M10 6H4v14h14v-6',
  wheel: 'M12 5a7 7 0 1 0 0 14 7 7 0 0 0 0-14M12 2v20M3.3 7l17.4 10M20.7 7 3.3 17',
  person: 'M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M4.5 20.5a7.5 6 0 0 1 15 0',
  bell: 'M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4',
  clock: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2',
  screen: 'M3 5h18v11H3zM9 20h6M12 16v4',
  download: 'M12 4v11m-5-5 5 5 5-5M5 20h14',
  clipboard: 'M9 3h6v4H9zM9 5H5v16h14V5h-4',
  picture: 'M4 5h16v14H4zM4 16l5-5 4 4 3-3 4 4',
  flag: 'M6 21V4h12l-3 4.5 3 4.5H6',
  globe: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M3 12h18M12 3c-5 5-5 13 0 18M12 3c5 5 5 13 0 18',
};

export type Icon = keyof typeof ICONS;

export function icon(name: Icon): SVGElement {
  const space = 'http://www.w3.org/2000/svg';
  const svg = document.createElementNS(space, 'svg');
  svg.setAttribute('viewBox', '0 0 24 24');
  svg.setAttribute('aria-hidden', 'true');
  svg.appendChild(document.createElementNS(space, 'path')).setAttribute('d', ICONS[name]);
  return svg;
}

export function iconButton(name: Icon, label: string, click: () => unknown): HTMLButtonElement {
  return h('button', { type: 'button', class: 'icon', 'aria-label': label, title: label, click }, icon(name));
}

/** Runs `step` now, and again `ms` after each run, until `signal` aborts. */
export async function repeat(signal: AbortSignal, ms: number, step: () => Promise<unknown>): Promise<void> {
  while (!signal.aborted) {
    await step().catch(() => undefined); // the next try may work, and a lost connection is shown elsewhere
    await sleep(ms);
  }
}

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Puts elements in a parent in that order. It moves none that is in place, which would take its focus. */
export function arrange(parent: HTMLElement, elements: HTMLElement[]): void {
  const wanted = new Set<Element>(elements);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  for (const [i, element] of elements.entries())
    if (parent.children[i] !== element) parent.insertBefore(element, parent.children[i] ?? null);
}

/** Returns a search field that calls `search` once the typing has paused. */
export function searchField(label: string, search: (text: string) => unknown): HTMLInputElement {
  let timer: number | undefined;
  const input = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => search(field.value.trim()), 200);
  };
  const field = h('input', { type: 'search', 'aria-label': label, placeholder: label, input });
  return field;
}

export function base64Of(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^data:.*?(,|$)/, ''));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
