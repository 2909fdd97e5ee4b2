// A real OpenID provider on loopback. It is on localhost, so to a browser it is another site than a server on 127.0.0.1.
import { createSign, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import Provider from 'oidc-provider';

export const PANEL = { client_id: 'panel', client_secret: 'the secret/of+the panel' };

/** Starts the provider. `people` has the claims of each person, by the name with which they sign in. */
export async function startIssuer(people) {
  const server = http.createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const url = `http://localhost:${port}`;
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const provider = new Provider(url, {
    // A native client may use any port of loopback, and the server's is not known yet.
    clients: [{ ...PANEL, application_type: 'native', redirect_uris: ['http://127.0.0.1/login/sso/callback'] }],
    jwks: { keys: [{ ...privateKey.export({ format: 'jwk' }), kid: 'key' }] },
    cookies: { keys: ['for tests'] },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, RefreshToken: 600, Session: 600 },
    scopes: ['openid', 'offline_access', 'browse'],
    claims: { email: ['email'], profile: ['wheelhouse_account', 'groups'] },
    conformIdTokenClaims: false,
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
    extraTokenClaims: (_, token) => people[token.accountId],
    issueRefreshToken: (_, client) => client.grantTypeAllowed('refresh_token'),
    // The provider's own pages load a font from the web.
    renderError(context, error) {
      context.body = error;
    },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: { getResourceServerInfo: () => ({ scope: 'browse', accessTokenFormat: 'jwt' }) },
    },
  });

  async function interact(request, response) {
    const accountId = new URL(request.url, url).searchParams.get('name');
    if (!accountId) {
      response.setHeader('content-type', 'text/html');
      return response.end('<form><input name=name aria-label=Name><button>Continue</button></form>');
    }
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    if (params.resource) grant.addResourceScope(params.resource, params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  }
  const answer = provider.callback();
  server.on('request', (request, response) =>
    (request.url.startsWith('/interaction/') ? interact : answer)(request, response),
  );

  /** Signs claims with the provider's key, for a token that the provider would not issue. */
  function sign(claims) {
    const parts = [{ alg: 'RS256', kid: 'key', typ: 'at+jwt' }, claims];
    const text = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
    return `${text}.${createSign('sha256').update(text).sign(privateKey, 'base64url')}`;
  }
  return {
    url,
    sign,
    stop: () => server.close().closeAllConnections(),
    restart: () => once(server.listen(port, '127.0.0.1'), 'listening'),
  };
}

/** Signs in at the provider without a browser, and returns the URL to which the provider then redirects. */
export async function authorize(address, name) {
  const cookies = new Map();
  let next = new URL(address);
  const { origin } = next;
  while (next.origin === origin) {
    if (next.pathname.startsWith('/interaction/')) next.searchParams.set('name', name);
    const response = await fetch(next, { redirect: 'manual', headers: { cookie: [...cookies.values()].join('; ') } });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    if (!response.headers.has('location')) throw new Error(await response.text());
    next = new URL(response.headers.get('location'), next);
  }
  return next;
}
