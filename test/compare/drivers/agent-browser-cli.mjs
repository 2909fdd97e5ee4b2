// agent-browser's native CLI: one process per command, talking to a daemon. Its Chrome version check is off.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { childEnv, chromiumArgs, chromiumPath, peerFile } from '../env.mjs';
import { findRef } from '../refs.mjs';

export const binary = peerFile(`agent-browser/bin/agent-browser-${process.platform}-${process.arch}`);

export const spawnOptions = (dir) => ({
  cwd: dir,
  maxBuffer: 2 ** 28,
  env: childEnv(dir, {
    AGENT_BROWSER_NO_VERSION_CHECK: '1',
    AGENT_BROWSER_SOCKET_DIR: dir,
    AGENT_BROWSER_PROFILE: path.join(dir, 'profile'),
    AGENT_BROWSER_EXECUTABLE_PATH: chromiumPath(),
    AGENT_BROWSER_ARGS: chromiumArgs().join('\n'),
    AGENT_BROWSER_IDLE_TIMEOUT_MS: '900000', // the daemon outlives a crashed run by this long at most
  }),
});

export const locate = (snapshot, role, name) => `@${findRef(snapshot, role, name)}`;

export function daemonPids(dir) {
  const file = path.join(dir, 'default.pid');
  return fs.existsSync(file) ? [Number(fs.readFileSync(file, 'utf8'))] : [];
}

export default function create(dir) {
  const options = spawnOptions(dir);
  const usage = { calls: 0, bytes: 0 };

  async function call(...args) {
    const { stdout } = await promisify(execFile)(binary, args, options);
    usage.calls += 1;
    usage.bytes += Buffer.byteLength(stdout);
    return stdout;
  }

  return {
    async start() {}, // the first command starts the daemon
    goto: (url) => call('open', url),
    snapshot: () => call('snapshot'),
    locate,
    click: (ref) => call('click', ref),
    fill: (ref, value) => call('fill', ref, value),
    async screenshot() {
      const file = path.join(dir, 'shot.png');
      await call('screenshot', file);
      return fs.readFileSync(file);
    },
    evalTrivial: (expression) => call('eval', expression),
    async formTask(url, values) {
      const form = await call('batch', '--bail', `open ${url}`, 'snapshot -i');
      const fills = Object.entries(values).map(([label, value]) => `fill ${locate(form, 'textbox', label)} "${value}"`);
      return call(
        'batch',
        '--bail',
        ...fills,
        `click ${locate(form, 'button', 'Submit')}`,
        'wait --text Received',
        'snapshot',
      );
    },
    usage: () => usage,
    pids: () => daemonPids(dir),
    stop: () => call('close'),
  };
}
