// The site that the scripts of playwright.test.mjs visit.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { WebSocketServer } from 'ws';

const FORM = `<!doctype html><title>Form</title><style>#unused { color: red } h1 { color: rgb(0, 0, 255) }</style>
<h1 id=title class="big blue" title=Heading data-testid=head>Book <b>now</b></h1><img alt=Boat width=20 height=20>
<label>Name <input id=name placeholder=Tern aria-description=Yours></label><input id=box type=checkbox aria-label=Power>
<select id=quay aria-label=Quay multiple><option value=n>North<option value=s>South</select><input id=file type=file aria-label=Papers multiple>
<button id=go>Go</button><button id=off disabled>Off</button><p id=hidden hidden>Secret</p><p id=empty></p>
<ul><li>one<li>two <a href=/empty>link</a><li>three</ul><div id=from draggable=true>From</div><div id=to>To</div>
<div style="height:2000px"></div><p id=far>Far</p>
<script>
window.seen = [];
for (const type of ['click', 'dblclick', 'change', 'keydown', 'touchend', 'drop', 'ping'])
  addEventListener(type, (e) => seen.push([type, e.target.id, e.key, e.dataTransfer?.getData('text/plain')].filter(Boolean).join(':')), true);
to.ondragover = to.ondrop = (e) => e.preventDefault();
</script>`;

const FILES = {
  '/form': ['text/html', FORM],
  '/empty': ['text/html', '<!doctype html><title>Empty</title>'],
  '/frames': [
    'text/html',
    '<!doctype html><title>Frames</title><iframe name=inner src=/form width=900 height=600></iframe>',
  ],
  '/script.js': ['text/javascript', 'window.loaded = 1;\nfunction unused() {}'],
  '/style.css': ['text/css', 'body { margin: 7px } .unused { color: red }'],
  '/assets': ['text/html', '<!doctype html><link rel=stylesheet href=/style.css><script src=/script.js></script>'],
  '/worker.js': ['text/javascript', "onmessage = async () => postMessage(await (await fetch('/data')).text())"],
  '/shared.js': [
    'text/javascript',
    "onconnect = async (e) => e.ports[0].postMessage(await (await fetch('/data')).text())",
  ],
  '/service.js': [
    'text/javascript',
    `onactivate = (e) => e.waitUntil(clients.claim());
onfetch = (e) => { if (e.request.url.endsWith('/through')) e.respondWith(fetch('/data')) }`,
  ],
  '/data': ['application/json', '{"boat":"Tern 港"}'],
  '/latin': ['text/plain; charset=iso-8859-1', Buffer.from('café', 'latin1')],
  '/bytes': ['application/octet-stream', Buffer.from([0, 255, 128, 10])],
};

async function answer(request, response) {
  const { pathname, searchParams: query } = new URL(request.url, 'http://site');
  const body = await text(request);
  response.setHeader('cache-control', 'no-store').setHeader('access-control-allow-origin', '*');
  response.setHeader('access-control-allow-headers', '*');
  if (query.has('cookie')) response.setHeader('set-cookie', query.getAll('cookie'));
  if (pathname === '/hang') return;
  if (pathname === '/redirect') return response.writeHead(302, { location: query.get('to') }).end();
  if (pathname === '/gzip') return response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('unpacked'));
  if (pathname === '/download')
    return response.writeHead(200, { 'content-disposition': 'attachment; filename=tides.txt' }).end('high water');
  if (pathname === '/private' && request.headers.authorization !== `Basic ${btoa('ada:pw')}`)
    return response.writeHead(401, { 'www-authenticate': 'Basic realm=quay' }).end('who?');
  if (pathname === '/echo' || pathname === '/private') {
    const { cookie, 'x-boat': boat, 'content-type': type } = request.headers;
    const echo = JSON.stringify({ method: request.method, url: request.url, cookie, boat, type, body });
    const boundary = /boundary=(.*)/.exec(type)?.[1];
    return response
      .setHeader('content-type', 'text/plain')
      .end(boundary ? echo.replaceAll(boundary, 'B').toLowerCase() : echo);
  }
  const [type, content] = FILES[pathname] ?? ['text/plain', 'missing'];
  response.writeHead(pathname in FILES ? 200 : 404, { 'content-type': type }).end(content);
}

export const site = createServer(answer);
new WebSocketServer({ server: site }).on('connection', (socket) =>
  socket.on('message', (data, isBinary) => socket.send(isBinary ? data : `echo ${data}`)),
);
