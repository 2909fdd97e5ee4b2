// Passwords: which fields hold one, and how the managed policy keeps them from every reader.
// The early script shares this file, so it imports nothing.

const shared = globalThis as unknown as { withholding?: boolean; oncePasswords?: WeakSet<EventTarget> };
shared.oncePasswords ??= new WeakSet();
const oncePasswords = shared.oncePasswords;

export const withholding = (): boolean => shared.withholding === true;

/** Whether a field holds a password, even while the page shows it in clear. */
export function isSecret(element: EventTarget | undefined): boolean {
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)) return false;
  if (element.type === 'password') oncePasswords.add(element);
  if (oncePasswords.has(element) || /password/i.test(element.autocomplete)) return true;
  return getComputedStyle(element).getPropertyValue('-webkit-text-security').replace('none', '') !== '';
}

/** Notes password fields while a person uses them, since the agent may first look after one has been revealed. */
export function watchSecrets(): void {
  for (const type of ['focusin', 'input']) addEventListener(type, (event) => isSecret(event.composedPath()[0]), true);
  for (const type of ['copy', 'cut', 'dragstart'])
    addEventListener(type, (event) => withholding() && isSecret(event.composedPath()[0]) && event.preventDefault(), true);
}

let masking = false;

/**
 * Runs `read` while no password is in a value attribute, where frameworks mirror it. Selectors
 * could otherwise spell one out. No script of the page runs before the attributes are back.
 */
export function masked<T>(fields: () => Element[], read: () => T): T {
  if (masking || !withholding()) return read();
  const held = fields().flatMap((field) => (isSecret(field) ? [[field, field.getAttribute('value') ?? ''] as const] : []));
  masking = true;
  try {
    for (const [field] of held) field.setAttribute('value', '');
    return read();
  } finally {
    masking = false;
    for (const [field, value] of held) field.setAttribute('value', value);
  }
}
