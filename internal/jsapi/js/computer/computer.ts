// agent.computer: the desktop's shell, files and whole screen.

import type * as API from '../../manifest/api.d.ts';
import * as generated from '../browser/members.gen.ts';
import { Buffer, bufferOf, call, exchange, expose, requireString } from '../core.ts';
import { screenshot, targetOf, tool } from './tool-calls.ts';

const onScreen = (at: unknown): object => targetOf(at, 'screen');

class Computer implements API.Computer {
  shell(command: string, options?: API.AppShell): Promise<API.AppOutcome> {
    const { timeout, timeoutMs = timeout, user, stdin } = options ?? {};
    return call('computer.shell', {
      command: requireString(command, 'the command'),
      timeoutMs: timeoutMs && Math.ceil(timeoutMs),
      user,
      stdin,
    });
  }

  async readFile(path: string): Promise<string> {
    return (await this.readBytes(path)).toString();
  }

  async readBytes(path: string): Promise<Buffer> {
    return bufferOf((await exchange('computer.read', { path }))[1]);
  }

  writeFile(path: string, content: string | Uint8Array, options?: { overwrite?: boolean }): Promise<API.AppFile> {
    return call('computer.write', { path, ...options }, Buffer.from(content).toString('base64'));
  }

  copyIn(path: string, desktopPath: string, options?: { overwrite?: boolean }): Promise<API.AppFile> {
    return call('computer.copyIn', { path: requireString(path, 'the path'), to: desktopPath, ...options });
  }

  copyOut(desktopPath: string, path: string, options?: { overwrite?: boolean }): Promise<API.AppFile> {
    return call('computer.copyOut', { path: desktopPath, to: requireString(path, 'the path'), ...options });
  }

  screenshot(options?: { emit?: boolean }): Promise<Uint8Array> {
    return screenshot('get_screen', {}, options);
  }

  async click(at: [number, number], options?: API.AppClick): Promise<void> {
    const { mouseButton, clickCount, modifiers } = options ?? {};
    await tool('left_click', { target: onScreen(at), mouse_button: mouseButton, click_count: clickCount, modifiers });
  }

  async hover(at: [number, number]): Promise<void> {
    await tool('hover', { target: onScreen(at) });
  }

  async drag(from: [number, number], to: [number, number]): Promise<void> {
    await tool('left_click_drag', { from_target: onScreen(from), to: onScreen(to) });
  }

  async scroll(at: [number, number], direction: string, pages: number = 1): Promise<void> {
    await tool('scroll', { target: onScreen(at), scroll_direction: direction, scroll_amount: pages });
  }

  async pressKey(chord: string): Promise<void> {
    await tool('key', { text: chord });
  }

  async typeText(text: string): Promise<void> {
    await tool('type', { text });
  }

  async readClipboard(): Promise<string> {
    return (await tool<string>('get_clipboard', {})).value;
  }
}
expose(Computer, generated.Computer, 'agent.computer');

export const computer: API.Computer = new Computer();
