// agent.computerUse: the desktop's applications, and the raw tools.

import type * as API from '../../manifest/api.d.ts';
import * as generated from '../browser/members.gen.ts';
import { callSync, expose, printOnce, stringify } from '../core.ts';
import { App } from './app.ts';
import { ComputerUseError, converted, tool } from './tool-calls.ts';

const TOOLS =
  `list_apps list_windows get_app_state left_click left_click_drag scroll type set_value select_text key paste
  perform_action request_access stop_computer_control`.split(/\s+/);

/**
 * Calls a tool for computerUse.computer. It returns failures instead of throwing them, and returns
 * a result with an image in MCP's format.
 */
async function raw(name: string, args: object = {}): Promise<unknown> {
  try {
    const { value, image, frameId, state } = await tool(name, args);
    if (!image) return value;
    const texts = [stringify({ image_ref: { frame_id: frameId } }), value].map((text) => ({ type: 'text', text }));
    return {
      content: [{ type: 'image', mimeType: 'image/png', data: image.toString('base64') }, ...texts],
      structuredContent: state,
    };
  } catch (thrown) {
    const { code, message, actionSent, retry, details } = thrown as ComputerUseError;
    return {
      isError: true,
      code,
      message,
      actionSent,
      retry,
      details,
      content: [{ type: 'text', text: `${code}: ${message}` }],
    };
  }
}

function refOf(target: string | API.AppRef): API.AppRef {
  if (typeof target === 'string') return { name: target }; // the name is also tried as a bundle id
  if (typeof target === 'object' && target !== null) {
    const { name, bundle_id, pid, window_id } = target;
    return { name, bundle_id, pid, window_id };
  }
  throw new ComputerUseError('INVALID_APP', 'an application is named by a string, or by { name, bundle_id or pid }');
}

async function bind(ref: API.AppRef): Promise<API.App> {
  return new App((await tool<API.AppRef>('bind', { app_ref: ref })).value);
}

class ComputerUse implements API.ComputerUse {
  readonly computer = {
    target: 'linux',
    ...Object.fromEntries(TOOLS.map((name) => [name, (args?: object) => raw(name, args)])),
  } as API.ComputerUse['computer'];

  async getState(options?: { emit?: boolean }): Promise<{ apps: API.AppInfo[] }> {
    const state = { apps: (await tool<API.AppInfo[]>('list_apps', {})).value };
    if (options?.emit !== false) printOnce(state, stringify(state));
    return state;
  }

  async listApps(options?: { emit?: boolean }): Promise<API.AppInfo[]> {
    const { apps } = await this.getState({ emit: false });
    if (options?.emit !== false) printOnce(apps, stringify({ apps }));
    return apps;
  }

  getApp(target: string | API.AppRef): Promise<API.App> {
    return bind(refOf(target));
  }

  getWindow(target: string | API.AppRef, windowId: number): Promise<API.App> {
    return bind({ ...refOf(target), window_id: windowId });
  }

  async requestAccess(capabilities?: string[]): Promise<API.AppAccess> {
    return (await tool<API.AppAccess>('request_access', { capabilities })).value;
  }

  async stop(reason?: string): Promise<void> {
    await tool('stop_computer_control', { reason });
  }
}
expose(ComputerUse, generated.ComputerUse, 'agent.computerUse');

export const computerUse: API.ComputerUse = new ComputerUse();

/** Returns agent.computerUse for ZCode's bootstrap script, or throws if there is no desktop. */
export function requireComputer(): API.ComputerUse {
  try {
    callSync('computer.check');
  } catch (thrown) {
    throw converted(thrown);
  }
  return computerUse;
}
