// Measures a pool: how long a profile takes to move, what a session costs, and what a busy account costs a quiet one.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { daemon, serve } from './fleet.mjs';

const MAX_SLOWDOWN = 2;

const rows = (count) =>
  Array.from({ length: count }, (_, i) => `<tr><td>${i}<td><a href=#${i}>Berth ${i}</a><td><input value=${i}>`).join(
    '',
  );
const pages = {
  '/quiet': `<title>Quiet</title><button onclick="out.textContent = ++window.count">Add</button><p id=out></p><script>count = 0</script><table>${rows(50)}</table>`,
  '/heavy': `<table>${rows(5000)}</table><script>for (const end = Date.now() + 300; Date.now() < end; );</script>`,
  // This page keeps ?mib= of random bytes in IndexedDB, and shows how many it has.
  '/store': `<script type=module>
    const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const opening = indexedDB.open('db');
    opening.onupgradeneeded = () => opening.result.createObjectStore('things');
    const db = await done(opening);
    const things = () => db.transaction('things', 'readwrite').objectStore('things');
    const wanted = 16 * new URL(location).searchParams.get('mib');
    for (let i = 0; i < wanted; i++) await done(things().put(crypto.getRandomValues(new Uint8Array(65536)), i));
    document.cookie = 'login=kept';
    document.write('has ' + (await done(things().count())) / 16);
  </script>`,
};
const site = http.createServer((request, response) =>
  response.setHeader('content-type', 'text/html').end(pages[request.url.split('?')[0]]),
);
await once(site.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${site.address().port}`;

const server = await serve('--no-runner');
const join = server.admin('pool', 'add', 'bench');
const startRunner = () => daemon(['runner', '--policy', 'local', '--join', join], 'joined');
const runners = [await startRunner()];
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

async function post(token, path, body) {
  const init = { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) };
  const reply = await (await fetch(`${server.url}/api/app/agents/${path}`, init)).json();
  return reply.message ?? reply.content?.map((block) => block.text).join('\n');
}
async function timeCell(token, session, code, expected) {
  const began = performance.now();
  const text = await post(token, `${session}/cells?profile=${session}`, { code });
  if (!text.includes(expected)) throw new Error(text);
  return performance.now() - began;
}
const close = (token, session) => post(token, `${session}/end`, { close: true });

/** The memory, in MiB, of a process and all its descendants. Shared pages count once. */
function memoryOf(pid) {
  try {
    const kib = Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1]);
    const children = readdirSync(`/proc/${pid}/task`).flatMap(
      (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').match(/\d+/g) ?? [],
    );
    return children.reduce((sum, child) => sum + memoryOf(child), kib / 1024);
  } catch {
    return 0; // the process has ended
  }
}

/** The seconds for which the machine's processors have been busy, all together. */
function busySeconds() {
  const [user, nice, system] = readFileSync('/proc/stat', 'utf8').split(/ +/).slice(1).map(Number);
  return (user + nice + system) / 100;
}

const visitAndClick = `await page.goto('${origin}/quiet'); await page.getByRole('button').click(); await page.look(); 'done'`;
const click = `await page.getByRole('button').click(); await page.innerText('#out'); 'done'`;

async function measureSessions() {
  const names = Array.from({ length: 9 }, (_, i) => `parked-${i}`);
  const usage = [];
  for (const name of names) {
    await timeCell(server.token, name, visitAndClick, 'done');
    await post(server.token, `${name}/end`, {});
    usage.push(memoryOf(runners[0].pid));
  }
  console.log(`one more session with a profile and a small page (MiB): ${((usage[8] - usage[0]) / 8).toFixed(0)}`);
  let before = busySeconds();
  await sleep(10_000);
  console.log(`a parked session (% of a core): ${(((busySeconds() - before) / 10 / 9) * 100).toFixed(1)}`);
  for (const name of names.slice(1)) await close(server.token, name);
  before = busySeconds();
  for (let run = 0; run < 50; run++) await timeCell(server.token, names[0], visitAndClick, 'done');
  console.log(
    `a cell that loads it, clicks and looks (ms of CPU): ${(((busySeconds() - before) / 50) * 1000).toFixed(0)}`,
  );
  await close(server.token, names[0]);
}

async function measureNeighbours() {
  const noisy = server.admin('account', 'add', 'noisy');
  await timeCell(server.token, 'quiet', visitAndClick, 'done');
  async function quietCalls(code) {
    const times = [];
    for (let run = 0; run < 40; run++) {
      await sleep(100); // a model thinks between its calls
      times.push(await timeCell(server.token, 'quiet', code, 'done'));
    }
    return median(times);
  }
  const cells = { 'a click': click, 'a load, a click and a look': visitAndClick };
  const alone = {};
  for (const [name, code] of Object.entries(cells)) alone[name] = await quietCalls(code);

  let isLoading = true;
  const sessions = ['a', 'b', 'c', 'd'];
  const loadHeavy = (name) => timeCell(noisy, name, `await page.goto('${origin}/heavy'); 'done'`, 'done');
  await Promise.all(sessions.map(loadHeavy));
  const loading = sessions.map(async (name) => {
    while (isLoading) await loadHeavy(name);
  });
  for (const [name, code] of Object.entries(cells)) {
    const beside = await quietCalls(code);
    const times = `${alone[name].toFixed(1)} and ${beside.toFixed(1)}, ${(beside / alone[name]).toFixed(2)} times`;
    console.log(`${name}, alone and beside four sessions that load heavy pages (ms): ${times}`);
    if (beside > MAX_SLOWDOWN * alone[name]) process.exitCode = 1;
  }
  isLoading = false;
  await Promise.all(loading);
  for (const name of sessions) await close(noisy, name);
  await close(server.token, 'quiet');
}

const runnerOf = (profile) =>
  JSON.parse(server.admin('profile', 'list', '--json')).find((p) => p.name === profile).runner;

async function measureMoves(mib) {
  const name = `moving-${mib}`;
  const visit = (query, expected) =>
    timeCell(
      server.token,
      name,
      `await page.goto('${origin}/store?${query}'); await page.getByText('has ${mib}').waitFor(); 'done'`,
      expected,
    );
  await visit(`mib=${mib}`, 'done');
  const staying = [];
  const moving = [];
  for (let run = 0; run < 5; run++) {
    await close(server.token, name);
    staying.push(await visit('', 'done'));
    await post(server.token, `${name}/end`, {});
    const from = runnerOf(name);
    const began = performance.now();
    server.admin('runner', 'disable', from);
    await visit('', 'has moved');
    moving.push(performance.now() - began);
    server.admin('runner', 'enable', from);
  }
  await close(server.token, name);
  const times = `${median(moving).toFixed(0)}, and ${median(staying).toFixed(0)} to open where it is`;
  console.log(`from disabling a runner to a page on another, with ${mib} MiB of storage (ms): ${times}`);
}

async function measureLoss() {
  await timeCell(server.token, 'lost', visitAndClick, 'done');
  await post(server.token, 'lost/end', {});
  const name = runnerOf('lost');
  const holder = runners.find((runner) => readFileSync(`${runner.env.WHEELHOUSE_HOME}/runner/name`, 'utf8') === name);
  const began = performance.now();
  process.kill(holder.pid, 'SIGKILL');
  while (!(await post(server.token, 'lost/cells?profile=lost', { code: visitAndClick })).includes('has moved'))
    await sleep(100);
  console.log(`from killing a runner to a page on another (s): ${((performance.now() - began) / 1000).toFixed(1)}`);
}

try {
  const only = process.argv[2];
  if (process.platform === 'linux' && (!only || only === 'sessions')) await measureSessions();
  if (!only || only === 'neighbours') await measureNeighbours();
  if (!only || only === 'moves') {
    runners.push(await startRunner());
    await measureMoves(0);
    await measureMoves(20);
    await measureLoss();
  }
} finally {
  for (const runner of runners) await runner.stop();
  await server.stop();
  site.closeAllConnections();
  site.close();
}
