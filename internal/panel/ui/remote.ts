// One session, as a viewer has it: its stream, which reconnects by itself, and this person's hold on it.
import { call, Failure, newId, pathOf, toast } from './api.ts';
import type { Action, Focus, Frame, Scene } from './types.ts';

/** The failures after which a hold may still be good. */
const PASSING = /^(unsent|server_unavailable|runner_(offline|busy|command_uncertain))$/;
const RENEW_MS = 8000;
/** The runner sends something every two seconds, so a longer silence is a dead connection. */
const SILENCE_MS = 12_000;

interface Hold {
  controlId: string;
  token: string;
  generation: number;
}

/** Mirrors httpapi.update. */
interface Update {
  scene?: Scene;
  frame?: Frame;
  picture?: boolean;
  done?: string;
  result?: { focus?: Focus };
  error?: { code: string; message: string };
}

export interface Viewer {
  changed(): void;
  picture(image: ImageBitmap, frame: Frame): void;
  focused(focus: Focus): void;
  /** An input was refused, or lost with the connection. */
  refused(): void;
}

export class Remote {
  scene: Scene | undefined;
  /** Whether this viewer shows the desktop, and not the browser. */
  onDesktop = false;
  #hold: Hold | undefined;
  #renewed = 0;
  #socket: WebSocket | undefined;
  #heard = 0;
  /** The frame that is shown, and the one whose picture is on its way. */
  #frame: Frame | undefined;
  #coming: Frame | undefined;
  #drawing: Promise<void> = Promise.resolve();
  #unanswered = 0;
  /** The newest move or turn of the wheel, which waits until the page has caught up. */
  #latest: Action | undefined;

  constructor(
    readonly id: string,
    readonly viewer: Viewer,
    readonly signal: AbortSignal,
  ) {
    // Kept for this tab alone, so that a reload does not lose control.
    this.#hold = JSON.parse(sessionStorage.getItem(`hold:${id}`) ?? 'null') ?? undefined;
    this.#connect();
    const timer = setInterval(() => this.#keepAlive(), 1000);
    signal.addEventListener('abort', () => {
      clearInterval(timer);
      this.#socket?.close();
    });
  }

  get driving(): boolean {
    return this.#hold !== undefined && this.scene?.controlId === this.#hold.controlId && this.scene.mode === 'human';
  }

  #setHold(hold: Hold | undefined): void {
    this.#hold = hold && { controlId: hold.controlId, token: hold.token, generation: hold.generation };
    sessionStorage.setItem(`hold:${this.id}`, JSON.stringify(this.#hold ?? null));
    this.viewer.changed();
  }

  #path(route: string): string {
    return pathOf(this.id, `${route}?backend=${this.onDesktop ? 'computer' : 'managed-browser'}`);
  }

  showDesktop(on: boolean): void {
    if (on === this.onDesktop) return;
    [this.onDesktop, this.#frame] = [on, undefined];
    if (this.#socket) this.#lose(this.#socket, 0);
    this.viewer.changed();
  }

  #connect(): void {
    const socket = new WebSocket(location.origin.replace(/^http/, 'ws') + this.#path('/stream'));
    [this.#socket, this.#heard] = [socket, Date.now()];
    socket.onmessage = ({ data }) => {
      this.#heard = Date.now();
      if (typeof data === 'string') this.#receive(JSON.parse(data));
      else this.#show(this.#coming, data);
      this.#keepAlive(); // a tab in the background has its timers slowed, but not its messages
    };
    socket.onclose = () => this.#lose(socket);
  }

  #lose(socket: WebSocket, pause: number = 700): void {
    if (socket !== this.#socket) return;
    socket.onmessage = null;
    socket.close();
    [this.#socket, this.#latest, this.#unanswered] = [undefined, undefined, 0];
    this.viewer.refused();
    setTimeout(() => this.signal.aborted || this.#connect(), pause);
  }

  #keepAlive(): void {
    if (this.#socket && Date.now() - this.#heard > SILENCE_MS) this.#lose(this.#socket);
    const hold = this.#hold;
    if (!hold || Date.now() - this.#renewed < RENEW_MS) return;
    this.#renewed = Date.now();
    call(pathOf(this.id, '/computer/renew'), hold).catch((failure: Failure) => {
      if (PASSING.test(failure.code)) this.#renewed -= RENEW_MS - 1000;
      else if (hold === this.#hold) this.#setHold(undefined);
    });
  }

  #receive({ scene, frame, picture, done, result, error }: Update): void {
    if (scene) {
      this.scene = scene;
      if (this.#hold && scene.generation > this.#hold.generation) this.#setHold(undefined);
      this.viewer.changed();
    } else if (frame && picture) {
      this.#coming = frame;
    } else if (frame) {
      this.#show(frame);
    } else if (done) {
      if (result?.focus) this.viewer.focused(result.focus);
      if (error) this.#report(new Failure(error.code, error.message));
      if (--this.#unanswered === 0) this.#flush();
    }
  }

  #report(failure: Failure): void {
    this.viewer.refused();
    // These follow from what the person can see for themselves.
    if (!/^(dialog_open|browser_gesture_expired|browser_generation_expired|invalid_argument)$/.test(failure.code))
      toast(failure);
  }

  /** Input cites a frame only once it has been drawn. */
  #show(frame: Frame | undefined, picture?: Blob): void {
    const socket = this.#socket;
    this.#drawing = this.#drawing.then(async () => {
      const image = picture && (await createImageBitmap(picture).catch(() => undefined));
      if (socket !== this.#socket) return;
      if (image && frame) this.viewer.picture(image, frame);
      this.#frame = frame;
      if (socket?.readyState === WebSocket.OPEN) socket.send('{"seen":true}');
    });
  }

  #send(action: Action): void {
    if (this.#socket?.readyState !== WebSocket.OPEN) {
      if (action.kind !== 'move') this.#report(new Failure('unsent'));
      return;
    }
    this.#unanswered++;
    this.#socket.send(JSON.stringify({ ...this.#hold, requestId: newId(), frameId: this.#frame?.id, action }));
  }

  #flush(): void {
    const action = this.#latest;
    this.#latest = undefined;
    if (action && this.driving) this.#send(action);
  }

  /** Sends input to the page, in order. */
  input(action: Action): void {
    if (!this.driving || (action.kind === 'move' && !this.#frame?.id)) return;
    const last = this.#latest;
    const merges = action.kind === 'move' || action.kind === 'wheel' || action.phase === 'move';
    if (action.kind === 'move' && (last?.kind === 'wheel' || this.#frame?.generation !== this.#hold?.generation))
      return;
    if (last?.kind !== action.kind || !merges) this.#flush();
    else if (action.kind === 'wheel') {
      for (const delta of ['deltaX', 'deltaY'])
        action[delta] = Math.max(-5000, Math.min(5000, Number(action[delta]) + Number(last[delta])));
    }
    this.#latest = action;
    if (!merges || this.#unanswered === 0) this.#flush();
  }

  /** Does what is not input: a navigation, a change of tab, an answer. */
  async act(action: Action): Promise<void> {
    try {
      await call(pathOf(this.id, '/managed-browser/action'), { ...this.#hold, requestId: newId(), action });
    } catch (failure) {
      toast(failure);
    }
  }

  async take(): Promise<void> {
    // If the answer is lost, the same id gets the same hold.
    const key = `take:${this.id}`;
    const requestId = sessionStorage.getItem(key) ?? newId();
    sessionStorage.setItem(key, requestId);
    try {
      this.#renewed = Date.now();
      this.#setHold(await call<Hold>(this.#path('/computer/take'), { requestId }));
    } catch (failure) {
      toast(failure);
      if ((failure as Failure).code === 'unsent') return;
    }
    sessionStorage.removeItem(key);
  }

  /** Returns whether control was handed back. */
  async giveBack(notes: string): Promise<boolean> {
    try {
      await call(pathOf(this.id, '/computer/giveback'), { ...this.#hold, notes });
      this.#setHold(undefined);
      return true;
    } catch (failure) {
      toast(failure);
      return false;
    }
  }
}
