// Playwright's Frame.
import type * as API from '../../manifest/api.d.ts';
import { callSync } from '../host.ts';
import type { FrameData } from '../types.gen.ts';
import { chainOf } from './builders.ts';
import { expose } from './expose.ts';
import { Surface } from './frame-base.ts';
import type { Link } from './link.ts';

const known = new Map<string, Frame>();
const latest = new Map<string, FrameData>();

/** Returns the single Frame object for a frame id, and caches the frame's latest data. */
export function frameOf(link: Link, data: FrameData): Frame {
  latest.set(data.id, data);
  const frame = known.get(data.id) ?? new Frame({ link, frame: data.id, steps: [], label: '' });
  known.set(data.id, frame);
  return frame;
}

export function framesOf(link: Link): Frame[] {
  return callSync<FrameData[]>('frames', { tab: link.info.id }).map((data) => frameOf(link, data));
}

/** Returns a frame's cached data, without asking the runner. */
export function lastSeen(frame: API.Frame): FrameData {
  return latest.get(chainOf(frame).frame) as FrameData;
}

class Frame extends Surface implements API.Frame {
  url(): string {
    framesOf(chainOf(this).link);
    return lastSeen(this).url;
  }

  name(): string {
    return lastSeen(this).name;
  }

  parentFrame(): API.Frame | null {
    const { parent } = lastSeen(this);
    return parent ? (framesOf(chainOf(this).link).find((frame) => lastSeen(frame).id === parent) ?? null) : null;
  }

  childFrames(): API.Frame[] {
    return framesOf(chainOf(this).link).filter((frame) => lastSeen(frame).parent === lastSeen(this).id);
  }

  isDetached(): boolean {
    return !framesOf(chainOf(this).link).includes(this);
  }

  page(): API.Page {
    return chainOf(this).link.page;
  }

  toJSON(): object {
    return { name: this.name(), url: lastSeen(this).url };
  }
}
expose(Frame, 'Frame', 'frame');
