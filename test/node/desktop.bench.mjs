// Measures a session with a browser and a sandbox desktop: its start, its memory, and the reading of a tree.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from './connect.mjs';

process.env.WHEELHOUSE_HOME = mkdtempSync(join(tmpdir(), 'wh'));
const median = (values) => Math.round(values.sort((a, b) => a - b)[values.length >> 1]);

/** The proportional memory of a process and all below it, in MiB. */
function memory(pid) {
  const children = execFileSync('ps', ['-e', '-o', 'ppid=,pid='], { encoding: 'utf8' }).matchAll(
    new RegExp(`^ *${pid} +(\\d+)`, 'gm'),
  );
  const own = Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1] ?? 0) / 1024;
  return [...children].reduce((sum, [, child]) => sum + memory(child), own);
}

const samples = {};
const note = (name, value) => {
  samples[name] = [...(samples[name] ?? []), value];
};
for (let run = 0; run < 5; run++) {
  const agent = await connect(['--computer', 'sandbox']);
  const timed = async (name, code) => {
    const began = performance.now();
    await agent.js(code);
    note(name, performance.now() - began);
  };
  await agent.js('1');
  const { pid } = JSON.parse(execFileSync(process.env.BINARY, ['status', '--json'], { encoding: 'utf8' })).runner;
  await timed('browser start (ms)', `await page.setContent('<h1>Berths</h1>')`);
  note('with the browser (MiB)', memory(pid));
  await timed('desktop start (ms)', `await agent.computer.shell('true')`);
  note('with both (MiB)', memory(pid));
  const [count, times] = await agent.run(async () => {
    await agent.computer.shell(
      'zenity --list --height 780 --column A --column B --column C --column D --column E $(seq 140) &',
    );
    const app = await agent.computerUse.getApp('zenity');
    await app.waitFor({ title: '140' });
    await new Promise((resolve) => setTimeout(resolve, 1500)); // until then each observation reads twice, to see it settled
    const times = [];
    for (let i = 0; i < 10; i++) {
      const began = Date.now();
      await app.getAXState({ emit: false });
      times.push(Date.now() - began);
    }
    return [(await app.elements()).length, times];
  });
  for (const time of times) note(`a tree of ${count} elements (ms)`, time);
  await agent.client.close();
  execFileSync(process.env.BINARY, ['stop'], { stdio: 'ignore' });
}
rmSync(process.env.WHEELHOUSE_HOME, { recursive: true });
for (const [name, values] of Object.entries(samples)) console.log(`${name}: ${median(values)}`);
