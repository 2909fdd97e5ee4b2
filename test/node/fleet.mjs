// Starts a fleet's server from the binary under test, with a home of its own.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

/** Runs a command until `stop`, and resolves to the first line of its log that has that message. */
export async function daemon(args, message) {
  const env = { ...process.env, WHEELHOUSE_HOME: mkdtempSync(join(tmpdir(), 'wh')) };
  const child = spawn(process.env.BINARY, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  const line = await new Promise((resolve, reject) => {
    createInterface(child.stderr).on(
      'line',
      (text) => text.includes(`"msg":"${message}"`) && resolve(JSON.parse(text)),
    );
    exited.then(() => reject(new Error(`wheelhouse ${args[0]} ended`)));
  });
  async function stop(signal) {
    child.kill(signal);
    await exited;
    rmSync(env.WHEELHOUSE_HOME, { recursive: true, force: true, maxRetries: 5 });
  }
  return { env, line, pid: child.pid, stop };
}

export async function serve(...flags) {
  const { env, line, stop } = await daemon(['serve', '--listen', '127.0.0.1:0', ...flags], 'serving');
  const admin = (...args) => execFileSync(process.env.BINARY, ['admin', ...args], { env, encoding: 'utf8' }).trim();
  const token = admin('account', 'add', 'Harbour 港');
  async function cell(session, code) {
    const init = { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify({ code }) };
    const reply = await (await fetch(`${line.url}/api/app/agents/${encodeURIComponent(session)}/cells`, init)).json();
    return reply.message ?? reply.content.map((block) => block.text).join('\n');
  }
  return { url: line.url, admin, token, login: admin('account', 'login', 'Harbour 港'), cell, stop };
}

/** Starts the local runner's panel, and returns its `url` and `token`. */
export const localPanel = () => JSON.parse(execFileSync(process.env.BINARY, ['panel', '--json'], { encoding: 'utf8' }));
