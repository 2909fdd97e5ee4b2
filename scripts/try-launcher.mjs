// Checks that the npm launcher passes standard input, standard output and a signal to the program.
import assert from 'node:assert';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';

const signal = AbortSignal.timeout(60_000);
const launcher = spawn(process.argv[2], ['mcp'], { stdio: ['pipe', 'pipe', 'inherit'] });
launcher.stdin.write('{"jsonrpc":"2.0","id":7,"method":"ping"}\n');
const [reply] = await once(launcher.stdout, 'data', { signal });
assert.equal(JSON.parse(reply).id, 7);

const [program] = fs
  .readdirSync('/proc')
  .filter((pid) => /^\d+$/.test(pid))
  .filter((pid) => parentOf(pid) === launcher.pid);
assert.ok(program, 'the launcher has no child');
launcher.kill('SIGTERM');
await once(launcher, 'exit', { signal });
assert.ok(!fs.existsSync(`/proc/${program}`), 'the program outlived its launcher');

function parentOf(pid) {
  try {
    return Number(fs.readFileSync(`/proc/${pid}/status`, 'utf8').match(/^PPid:\s+(\d+)/m)[1]);
  } catch {
    return undefined; // the process has ended
  }
}
