// Recognises password fields, and hides their values under the managed policy, or once a secret has
// been typed in the document. early.ts bundles this file too, so it has no imports.

interface KnownPasswords {
  fields: WeakSet<EventTarget>;
  /**
   * The value typed into each field under the managed policy, kept because a page may move it to a
   * new field.
   */
  values: Map<Element, string>;
  /** The fields that were given a secret which is no password, such as the boxes of a code. */
  plainFields: WeakSet<Element>;
  /** What each field held after the last edit in it. Such a value is no copy that the page made. */
  edited: WeakMap<Element, string>;
  /** What each field held once a secret had been typed, and whether it still does. */
  secrets: WeakMap<Element, { text: string; isPresent: boolean }>;
  isInsertingSecret: boolean;
}

type Field = HTMLInputElement | HTMLTextAreaElement;

const MAX_VALUES = 16;
/** A value of at most this length, in one box of a code, is too short for its copies to be recognised. */
const MAX_BOX_LENGTH = 3;
const SECURITY = '-webkit-text-security';

const shared = globalThis as unknown as { withholding?: boolean; hasSecret?: boolean; passwords?: KnownPasswords };
shared.passwords ??= {
  fields: new WeakSet(),
  values: new Map(),
  plainFields: new WeakSet(),
  edited: new WeakMap(),
  secrets: new WeakMap(),
  isInsertingSecret: false,
};
const known = shared.passwords;

export const hidesPasswords = (): boolean => shared.withholding === true || shared.hasSecret === true;

/** Says why the value of a field is withheld. */
export const whyWithheld = (): string =>
  shared.withholding
    ? 'holds a password, which the managed policy withholds'
    : 'is withheld, since a secret has been typed in this page';

const isMasked = (field: Element): boolean =>
  getComputedStyle(field).getPropertyValue(SECURITY).replace('none', '') !== '';

/**
 * Reports whether the page has copied a password into a field. What was typed there is not compared,
 * since the answer would confirm a guess.
 */
function holdsCopy(field: Field): boolean {
  if (field.value === '' || known.edited.get(field) === field.value) return false;
  const [original] = [...known.values].find(([, value]) => value === field.value) ?? [];
  const secret = original && known.secrets.get(original);
  if (secret) known.secrets.set(field, { ...secret });
  return original !== undefined;
}

/** Reports whether a field holds a password, even while the page shows it as plain text. */
export function isSecret(element: EventTarget | undefined): boolean {
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return false;
  if (holdsCopy(element) || element.type === 'password') known.fields.add(element);
  return known.fields.has(element) || /password/i.test(element.autocomplete) || isMasked(element);
}

/**
 * This observer keeps a password masked when the page reveals it, so that no screenshot shows it.
 * It runs before the next paint.
 */
const maskObserver = new MutationObserver(() => {
  const roots = new Set([document, ...[...known.values.keys()].map((field) => field.getRootNode() as ParentNode)]);
  for (const field of [...roots].flatMap((root) => [...root.querySelectorAll<HTMLInputElement>('input, textarea')]))
    if (field.type !== 'password' && isSecret(field) && !isMasked(field)) mask(field);
});

/** Draws an element's text as dots. */
export function mask(element: HTMLElement): void {
  element.style.setProperty(SECURITY, 'disc', 'important');
}

/** Withholds and masks a field from now on. It is called before a secret goes into the field. */
export function withholdField(field: Field): void {
  shared.hasSecret = true;
  known.fields.add(field);
  const root = field.getRootNode();
  if (root instanceof ShadowRoot) watchSecrets(root); // the window does not see into a closed one
  if (field.type === 'password') return;
  known.plainFields.add(field);
  mask(field);
}

/** Inserts a secret, or a character of one, into the element that has the focus. It reports success. */
export function insertSecretText(text: string): boolean {
  known.isInsertingSecret = true;
  try {
    return document.execCommand('insertText', false, text);
  } finally {
    known.isInsertingSecret = false;
  }
}

/**
 * Lets a field hold all of a secret or none of it, since a part could be guessed from how the page
 * reacts to it. An edit that would leave a part leaves only what it inserted.
 */
function keepSecretWhole(field: Field, { inputType, data }: InputEvent): void {
  if (known.isInsertingSecret) known.secrets.set(field, { text: field.value, isPresent: true });
  const secret = known.secrets.get(field);
  if (!secret) return;
  const wasPresent = secret.isPresent;
  secret.isPresent = field.value.includes(secret.text);
  if (!secret.isPresent && (wasPresent || /^history/.test(inputType))) field.value = data ?? '';
}

function remember(field: Field): void {
  const isBox = known.plainFields.has(field) && field.value.length <= MAX_BOX_LENGTH;
  known.values.delete(field);
  known.values.set(field, isBox ? '' : field.value);
  for (const old of [...known.values.keys()].slice(0, -MAX_VALUES)) known.values.delete(old);
  for (const root of [document, field.getRootNode()])
    maskObserver.observe(root, { subtree: true, childList: true, attributeFilter: ['type', 'style'] });
}

const targetOf = (event: Event): EventTarget | undefined => event.composedPath()[0];

function noteFocus(event: Event): void {
  isSecret(targetOf(event));
}

function noteInput(event: Event): void {
  const field = targetOf(event);
  if (!hidesPasswords() || !(field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement)) return;
  if (event.isTrusted && event instanceof InputEvent) {
    keepSecretWhole(field, event);
    known.edited.set(field, field.value);
  }
  if (isSecret(field)) remember(field);
}

function preventCopy(event: Event): void {
  if (hidesPasswords() && isSecret(targetOf(event))) event.preventDefault();
}

/**
 * Records password fields as they are used, because the agent may first read one after it has been
 * revealed.
 */
export function watchSecrets(root: EventTarget = window): void {
  root.addEventListener('focusin', noteFocus, true);
  root.addEventListener('input', noteInput, true);
  for (const type of ['copy', 'cut', 'dragstart']) root.addEventListener(type, preventCopy, true);
}

let masking = false;

/**
 * Runs `read` with passwords removed from value attributes, where frameworks mirror them and
 * selectors could guess them letter by letter. The page can observe the change, so call this only
 * if `read` may see a password.
 */
export function withBlankedPasswords<T>(fields: () => Element[], read: () => T): T {
  if (masking || !hidesPasswords()) return read();
  const held = fields().flatMap((field) =>
    isSecret(field) ? [[field, field.getAttribute('value') ?? ''] as const] : [],
  );
  masking = true;
  try {
    for (const [field] of held) field.setAttribute('value', '');
    return read();
  } finally {
    masking = false;
    for (const [field, value] of held) field.setAttribute('value', value);
  }
}
