// Playwright's Frame.

import type * as API from '../../manifest/api.d.ts';
import { part } from '../parts.ts';
import type { FrameData } from '../types.gen.ts';
import { chainOf } from './builders.ts';
import { expose } from './expose.ts';
import { Surface } from './frame-base.ts';
import type { Link } from './link.ts';
import * as generated from './members.gen.ts';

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
  try {
    return link.callSync<FrameData[]>('frames').map((data) => frameOf(link, data));
  } catch (error) {
    if ((error as { code?: string }).code === 'backend_unavailable') return []; // the tab has closed
    throw error;
  }
}

/** Returns the frame with an id, even if it has left the page. With no id, it returns the main frame. */
export function frameById(link: Link, id: string): API.Frame {
  const found = known.get(id) ?? framesOf(link).find((frame) => !id || lastSeen(frame).id === id);
  return found ?? frameOf(link, { id, url: '', name: '' });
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
    return parent ? frameById(chainOf(this).link, parent) : null;
  }

  async frameElement(): Promise<API.ElementHandle> {
    const { link, frame } = chainOf(this);
    return part('handles').elementOf(link.page, await link.call<string>('frameElement', { frame }));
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
expose(Frame, generated.Frame, 'frame');
