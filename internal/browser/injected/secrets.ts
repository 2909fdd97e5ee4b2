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
}

const MAX_VALUES = 16;
/** What one box of a code holds is too short to know a copy of it by. */
const MAX_BOX_LENGTH = 3;
const SECURITY = '-webkit-text-security';

const shared = globalThis as unknown as { withholding?: boolean; hasSecret?: boolean; passwords?: KnownPasswords };
shared.passwords ??= { fields: new WeakSet(), values: new Map(), plainFields: new WeakSet() };
const known = shared.passwords;

export const hidesPasswords = (): boolean => shared.withholding === true || shared.hasSecret === true;

/** Says why the value of a field is withheld. */
export const whyWithheld = (): string =>
  shared.withholding
    ? 'holds a password, which the managed policy withholds'
    : 'is withheld, since a secret has been typed in this page';

const isMasked = (field: Element): boolean =>
  getComputedStyle(field).getPropertyValue(SECURITY).replace('none', '') !== '';

/** Reports whether a field holds a password, even while the page shows it as plain text. */
export function isSecret(element: EventTarget | undefined): boolean {
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return false;
  if (element.type === 'password' || (element.value !== '' && [...known.values.values()].includes(element.value)))
    known.fields.add(element);
  return known.fields.has(element) || /password/i.test(element.autocomplete) || isMasked(element);
}

/**
 * This observer keeps a password masked when the page reveals it, so that no screenshot shows it.
 * It runs before the next paint.
 */
const maskObserver = new MutationObserver(() => {
  const roots = new Set([document, ...[...known.values.keys()].map((field) => field.getRootNode() as ParentNode)]);
  for (const field of [...roots].flatMap((root) => [...root.querySelectorAll<HTMLInputElement>('input, textarea')]))
    if (field.type !== 'password' && isSecret(field) && !isMasked(field))
      field.style.setProperty(SECURITY, 'disc', 'important');
});

/** Withholds and masks a field from now on. It is called before a secret goes into the field. */
export function withholdField(field: HTMLInputElement | HTMLTextAreaElement): void {
  shared.hasSecret = true;
  known.fields.add(field);
  if (field.type === 'password') return;
  known.plainFields.add(field);
  field.style.setProperty(SECURITY, 'disc', 'important');
}

function remember(field: HTMLInputElement): void {
  const isBox = known.plainFields.has(field) && field.value.length <= MAX_BOX_LENGTH;
  known.values.delete(field);
  known.values.set(field, isBox ? '' : field.value);
  for (const old of [...known.values.keys()].slice(0, -MAX_VALUES)) known.values.delete(old);
  for (const root of [document, field.getRootNode()])
    maskObserver.observe(root, { subtree: true, childList: true, attributeFilter: ['type', 'style'] });
}

/**
 * Records password fields as they are used, because the agent may first read one after it has been
 * revealed.
 */
export function watchSecrets(): void {
  const on = (types: string, handle: (event: Event, target?: EventTarget) => unknown): void => {
    for (const type of types.split(' '))
      addEventListener(type, (event) => handle(event, event.composedPath()[0]), true);
  };
  on('focusin', (_, target) => isSecret(target));
  on('input', (_, target) => isSecret(target) && hidesPasswords() && remember(target as HTMLInputElement));
  on('copy cut dragstart', (event, target) => hidesPasswords() && isSecret(target) && event.preventDefault());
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
