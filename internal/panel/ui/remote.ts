// The panel's connection to one session: a WebSocket stream that reconnects by itself.
import { call, Failure, newId, pathOf, toast } from './api.ts';
import { type Hold, holdOf, holds, renewHolds, setHold } from './holds.ts';
import { type Stream, transport } from './transport.ts';
import type { StreamUpdate } from './types.gen.ts';
import type { Action, Focus, Frame, InputResult, Scene } from './types.ts';

/** The runner sends a message every two seconds, so this much silence means a dead connection. */
const SILENCE_MS = 12_000;

interface Update extends Omit<StreamUpdate, 'scene'> {
  scene?: Scene;
  result?: InputResult;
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
  /** Whether the scene is still current. */
  isConnected = false;
  #socket: Stream | undefined;
  #heard = 0;
  /** The frame on screen, and the frame whose image is the next binary message. */
  #frame: Frame | undefined;
  #coming: Frame | undefined;
  #drawing: Promise<void> = Promise.resolve();
  /** The function that takes the result of each input that has been sent, by its request id. */
  readonly #unanswered = new Map<string, (result: InputResult | undefined) => void>();
  #lastInput: Promise<unknown> = Promise.resolve();
  /**
   * The newest pointer move or wheel action, held back until earlier input has been acknowledged.
   */
  #latest: Action | undefined;

  constructor(
    readonly id: string,
    readonly viewer: Viewer,
    readonly signal: AbortSignal,
  ) {
    holds.addEventListener('change', () => viewer.changed(), { signal });
    this.#connect();
    const timer = setInterval(() => this.#keepAlive(), 1000);
    signal.addEventListener('abort', () => {
      clearInterval(timer);
      this.#socket?.close();
    });
  }

  get driving(): boolean {
    const hold = this.#hold;
    if (!hold || this.scene?.controlId !== hold.controlId || this.scene.mode !== 'human') return false;
    // Input is refused until a picture from after the takeover has been drawn, which takes a desktop a moment.
    return !this.onDesktop || this.#frame === undefined || this.#frame.generation >= hold.generation;
  }

  get #hold(): Hold | undefined {
    return holdOf(this.id);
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
    const socket = transport.openStream(this.#path('/stream'));
    [this.#socket, this.#heard] = [socket, Date.now()];
    socket.onmessage = ({ data }) => {
      this.#heard = Date.now();
      if (typeof data === 'string') this.#receive(JSON.parse(data));
      else this.#show(this.#coming, data);
      this.#keepAlive(); // a tab in the background has its timers slowed, but not its messages
    };
    socket.onclose = () => this.#disconnected(socket);
  }

  #lose(socket: Stream, pause: number = 700): void {
    if (socket !== this.#socket) return;
    socket.onmessage = null;
    socket.close();
    [this.#socket, this.#latest] = [undefined, undefined];
    for (const answer of this.#unanswered.values()) answer(undefined);
    this.#unanswered.clear();
    this.viewer.refused();
    setTimeout(() => this.signal.aborted || this.#connect(), pause);
  }

  #disconnected(socket: Stream): void {
    if (socket !== this.#socket || this.signal.aborted) return;
    this.#lose(socket);
    this.isConnected = false;
    this.viewer.changed();
  }

  #keepAlive(): void {
    if (this.#socket && Date.now() - this.#heard > SILENCE_MS) this.#disconnected(this.#socket);
    renewHolds();
  }

  #receive({ scene, frame, picture, done, result, error }: Update): void {
    if (scene) {
      [this.scene, this.isConnected] = [scene, true];
      if (this.#hold && (scene.generation > this.#hold.generation || scene.mode === 'off')) setHold(this.id, undefined);
      this.viewer.changed();
    } else if (frame && picture) {
      this.#coming = frame;
    } else if (frame) {
      this.#show(frame);
    } else if (done) {
      if (result?.focus) this.viewer.focused(result.focus);
      if (error) this.#report(new Failure(error.code ?? '', error.message));
      this.#unanswered.get(done)?.(result);
      this.#unanswered.delete(done);
      if (this.#unanswered.size === 0) this.#flush();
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
      const wasDriving = this.driving;
      this.#frame = frame;
      if (this.driving !== wasDriving) this.viewer.changed();
      if (socket?.readyState === WebSocket.OPEN) socket.send('{"seen":true}');
    });
  }

  #send(action: Action): Promise<InputResult | undefined> {
    if (this.#socket?.readyState !== WebSocket.OPEN) {
      if (action.kind !== 'move') this.#report(new Failure('unsent'));
      return Promise.resolve(undefined);
    }
    const requestId = newId();
    this.#socket.send(JSON.stringify({ ...this.#hold, requestId, frameId: this.#frame?.id, action }));
    const answered = new Promise<InputResult | undefined>((resolve) => this.#unanswered.set(requestId, resolve));
    this.#lastInput = answered;
    return answered;
  }

  #flush(): void {
    const action = this.#latest;
    this.#latest = undefined;
    if (action && this.driving) void this.#send(action);
  }

  /**
   * Sends input to the remote page in order, merging moves and wheel actions while it is busy. It gives no
   * result for those, or for input that failed.
   */
  async input(action: Action): Promise<InputResult | undefined> {
    if (!this.driving || (action.kind === 'move' && !this.#frame?.id)) return undefined;
    const last = this.#latest;
    const merges = action.kind === 'move' || action.kind === 'wheel' || action.phase === 'move';
    if (action.kind === 'move' && (last?.kind === 'wheel' || this.#frame?.generation !== this.#hold?.generation))
      return undefined;
    if (last?.kind !== action.kind || !merges) this.#flush();
    else if (action.kind === 'wheel') {
      for (const delta of ['deltaX', 'deltaY'])
        action[delta] = Math.max(-5000, Math.min(5000, Number(action[delta]) + Number(last[delta])));
    }
    if (!merges) return this.#send(action);
    this.#latest = action;
    if (this.#unanswered.size === 0) this.#flush();
    return undefined;
  }

  /** Sends an action that is not keyboard or pointer input, such as a navigation or a dialog's answer. */
  act<T = unknown>(action: Action): Promise<T> {
    return call(pathOf(this.id, '/managed-browser/action'), { ...this.#hold, requestId: newId(), action });
  }

  /** Reports whether the reply to a takeover was lost. Taking over again then gets that same hold. */
  get mayHaveTaken(): boolean {
    return transport.tabStorage().getItem(`take:${this.id}`) !== null;
  }

  async take(): Promise<void> {
    // The request id is saved so that, if the response is lost, a retry gets the same lease.
    const key = `take:${this.id}`;
    const requestId = transport.tabStorage().getItem(key) ?? newId();
    transport.tabStorage().setItem(key, requestId);
    try {
      setHold(this.id, await call<Hold>(this.#path('/computer/take'), { requestId }));
    } catch (failure) {
      toast(failure);
      if (['unsent', 'runner_command_uncertain'].includes((failure as Failure).code)) return;
    }
    transport.tabStorage().removeItem(key);
  }

  /** Hands back once all that the person has typed has arrived. */
  async giveBack(notes: string, withhold: string[]): Promise<void> {
    await this.#lastInput;
    await call(pathOf(this.id, '/computer/giveback'), { ...this.#hold, notes, withhold });
    setHold(this.id, undefined);
  }
}
