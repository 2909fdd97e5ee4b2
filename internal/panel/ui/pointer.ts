// Turns mouse, pen and touch events on the live view into clicks, scrolling and drags.
import { newId } from './api.ts';
import type { Action, Point } from './types.ts';

/** How far a press can move, in screen pixels, and still be a click. */
const SLOP = 5;
const TOUCH_SLOP = 9;
/** A press that lasts this long starts a drag, even if it has not moved. */
const HOLD_MS = 400;
const DOUBLE_MS = 450;
const BUTTONS = ['left', 'middle', 'right'];

export interface PointerTarget {
  element: HTMLElement;
  /** Returns an event's position in the remote page, clamped to the frame. */
  at(event: MouseEvent): Point & { inside: boolean; scale: number };
  send(action: Action): void;
  /** Reports whether a finger that moves sideways at a point should scroll. */
  pans(at: Point): Promise<boolean>;
  /** Called for each press. Returns false if the remote page cannot take input now. */
  press(event: PointerEvent): boolean;
}

interface Contact {
  down: PointerEvent;
  last: PointerEvent;
  /** A swipe to the side is "asking" until the page has said what is under the finger. */
  state: 'pressed' | 'asking' | 'dragging' | 'scrolling';
  /** The release, if it came while asking. */
  up?: PointerEvent;
  gestureId: string;
  timer?: number;
}

function modifiersOf(event: MouseEvent): string[] {
  return [event.shiftKey && 'Shift', event.altKey && 'Alt', (event.ctrlKey || event.metaKey) && 'ControlOrMeta'].filter(
    (name) => name !== false,
  );
}

export class Pointer {
  #contact: Contact | undefined;
  #click: { event: PointerEvent; count: number } | undefined;

  constructor(
    readonly surface: PointerTarget,
    signal: AbortSignal,
  ) {
    const { element } = surface;
    element.addEventListener('pointerdown', (event) => this.#down(event));
    element.addEventListener('pointermove', (event) => this.#move(event));
    element.addEventListener('pointerup', (event) => this.#up(event));
    element.addEventListener('pointercancel', () => this.cancel());
    element.addEventListener('wheel', (event) => this.#wheel(event), { passive: false });
    addEventListener('blur', () => this.cancel(), { signal });
    signal.addEventListener('abort', () => this.cancel());
  }

  #point(event: MouseEvent): Point {
    const { x, y } = this.surface.at(event);
    return { x, y };
  }

  #phase(contact: Contact, phase: string, event: PointerEvent): void {
    this.surface.send({ kind: 'pointer', gestureId: contact.gestureId, phase, ...this.#point(event) });
    clearTimeout(contact.timer);
    // Repeat the position each second, because the runner ends a drag after five seconds of
    // silence.
    if (phase === 'start' || phase === 'move')
      contact.timer = setTimeout(() => this.#phase(contact, 'move', contact.last), 1000);
  }

  #startDrag(contact: Contact): void {
    contact.state = 'dragging';
    this.#phase(contact, 'start', contact.down);
  }

  #down(event: PointerEvent): void {
    if (!event.isPrimary) this.cancel();
    if (!event.isPrimary || event.button > 2 || !this.surface.at(event).inside || !this.surface.press(event)) return;
    this.cancel();
    this.surface.element.setPointerCapture(event.pointerId);
    const contact: Contact = { down: event, last: event, state: 'pressed', gestureId: newId() };
    if (event.button === 0) contact.timer = setTimeout(() => this.#startDrag(contact), HOLD_MS);
    this.#contact = contact;
  }

  #move(event: PointerEvent): void {
    const contact = this.#contact;
    if (!contact) {
      if (event.pointerType !== 'touch' && event.buttons === 0 && this.surface.at(event).inside)
        this.surface.send({ kind: 'move', ...this.#point(event) });
      return;
    }
    if (event.pointerId !== contact.down.pointerId || contact.down.button !== 0) return;
    const [across, down] = [
      Math.abs(event.clientX - contact.down.clientX),
      Math.abs(event.clientY - contact.down.clientY),
    ];
    const touch = event.pointerType === 'touch';
    if (contact.state === 'pressed') {
      if (Math.hypot(across, down) <= (touch ? TOUCH_SLOP : SLOP)) return;
      clearTimeout(contact.timer);
      if (!touch) this.#startDrag(contact);
      else if (down > across) contact.state = 'scrolling';
      else void this.#swipeSideways(contact);
    }
    if (contact.state === 'asking') contact.last = event;
    else this.#moveTo(contact, event);
  }

  /** A swipe to the side scrolls what can scroll that way, and otherwise drags, as for a slider. */
  async #swipeSideways(contact: Contact): Promise<void> {
    contact.state = 'asking';
    const pans = await this.surface.pans(this.#point(contact.down));
    if (contact !== this.#contact) return;
    if (pans) contact.state = 'scrolling';
    else this.#startDrag(contact);
    const reached = contact.last;
    contact.last = contact.down;
    this.#moveTo(contact, reached);
    if (contact.up) this.#up(contact.up);
  }

  #moveTo(contact: Contact, event: PointerEvent): void {
    const { last } = contact;
    contact.last = event;
    if (contact.state === 'dragging') {
      this.#phase(contact, 'move', event);
    } else {
      const { scale } = this.surface.at(event);
      const [deltaX, deltaY] = [(last.clientX - event.clientX) / scale, (last.clientY - event.clientY) / scale];
      this.surface.send({ kind: 'wheel', ...this.#point(contact.down), deltaX, deltaY });
    }
  }

  #up(event: PointerEvent): void {
    const contact = this.#contact;
    if (contact?.down.pointerId !== event.pointerId) return;
    if (contact.state === 'asking') {
      contact.up = event;
      return;
    }
    this.forget();
    if (contact.state === 'dragging') this.#phase(contact, 'end', event);
    if (contact.state !== 'pressed') return;
    const before = this.#click;
    const again =
      before &&
      event.timeStamp - before.event.timeStamp < DOUBLE_MS &&
      Math.hypot(event.clientX - before.event.clientX, event.clientY - before.event.clientY) <= SLOP;
    this.#click = { event, count: again ? Math.min(before.count + 1, 3) : 1 };
    const button = BUTTONS[contact.down.button];
    this.surface.send({
      kind: 'press',
      ...this.#point(contact.down),
      button,
      count: this.#click.count,
      modifiers: modifiersOf(event),
    });
  }

  #wheel(event: WheelEvent): void {
    if (event.ctrlKey || !this.surface.element.matches('.driving')) return; // with Control, it zooms the panel
    event.preventDefault();
    const pixels = (delta: number): number =>
      Math.max(-5000, Math.min(5000, delta * ([1, 40, 600][event.deltaMode] ?? 1)));
    if (!this.#contact)
      this.surface.send({
        kind: 'wheel',
        ...this.#point(event),
        deltaX: pixels(event.deltaX),
        deltaY: pixels(event.deltaY),
      });
  }

  get dragging(): boolean {
    return this.#contact?.state === 'dragging';
  }

  /**
   * Forgets the current press without telling the runner, as when the runner has already released
   * it.
   */
  forget(): void {
    clearTimeout(this.#contact?.timer);
    this.#contact = undefined;
  }

  /** Cancels any drag. The remote page sees Escape, and then a release of the button. */
  cancel(): void {
    const contact = this.#contact;
    this.forget();
    if (contact?.state === 'dragging') this.#phase(contact, 'cancel', contact.last);
  }
}
