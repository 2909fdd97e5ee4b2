// The panel's connection to one session: a WebSocket stream that reconnects by itself, and this
// user's lease on control of the session.

import { call, Failure, newId, pathOf, toast } from './api.ts';
import type { StreamUpdate } from './types.gen.ts';
import type { Action, Focus, Frame, Scene } from './types.ts';

/** The error codes after which a lease may still be valid. */
const PASSING = /^(unsent|server_unavailable|runner_(offline|busy|command_uncertain))$/;
const RENEW_MS = 8000;
/** The runner sends a message every two seconds, so this much silence means a dead connection. */
const SILENCE_MS = 12_000;

interface Hold {
  controlId: string;
  token: string;
  generation: number;
}

interface Update extends Omit<StreamUpdate, 'scene'> {
  scene?: Scene;
  result?: { focus?: Focus };
}

export interface Viewer {
  changed(): void;
  picture(image: ImageBitmap, frame: Frame): void;
  focused(focus: Focus): void;
  /** Called when an input was refused, or was lost with the connection. */
  refused(): void;
}

export class Remote {
  scene: Scene | undefined;
  /** Whether this viewer shows the desktop instead of the browser. */
  onDesktop = false;
  #hold: Hold | undefined;
  #renewed = 0;
  #socket: WebSocket | undefined;
  #heard = 0;
  /** The frame on screen, and the frame whose image is the next binary message. */
  #frame: Frame | undefined;
  #coming: Frame | undefined;
  #drawing: Promise<void> = Promise.resolve();
  #unanswered = 0;
  /**
   * The newest pointer move or wheel action, held back until earlier input has been acknowledged.
   */
  #latest: Action | undefined;

  constructor(
    readonly id: string,
    readonly viewer: Viewer,
    readonly signal: AbortSignal,
  ) {
    // The lease is kept in sessionStorage, so that it survives a reload but stays with this tab.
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
      if (error) this.#report(new Failure(error.code ?? '', error.message));
      if (--this.#unanswered === 0) this.#flush();
    }
  }

  #report(failure: Failure): void {
    this.viewer.refused();
    // These errors get no toast, because the user can see their cause on screen.
    if (!/^(dialog_open|browser_gesture_expired|browser_generation_expired|invalid_argument)$/.test(failure.code))
      toast(failure);
  }

  /** Draws a frame. Input refers to the frame's id only once it has been drawn. */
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

  /** Sends input to the remote page in order, merging moves and wheel actions while it is busy. */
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

  /**
   * Sends an action that is not keyboard or pointer input, such as a navigation or a dialog's
   * answer.
   */
  async act(action: Action): Promise<void> {
    try {
      await call(pathOf(this.id, '/managed-browser/action'), { ...this.#hold, requestId: newId(), action });
    } catch (failure) {
      toast(failure);
    }
  }

  async take(): Promise<void> {
    // The request id is saved so that, if the response is lost, a retry gets the same lease.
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
