// Runs oidc-provider on loopback and performs a complete authorization with the official client: challenge, discovery,
// registration, login, consent and code exchange. Prints the issuer URL. Then, for each line of standard input ({url,
// user, revision, calls}), prints the responses to those calls.
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from '@modelcontextprotocol/client';
import Provider from 'oidc-provider';

const REDIRECT = 'http://127.0.0.1/callback';
const SCOPES = 'db:read db:write';

// The provider logs with console.info, but standard output is reserved for the responses.
console.info = console.error;

async function startIssuer() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
  const provider = new Provider(issuer, {
    jwks: { keys: [key] },
    scopes: ['openid', 'offline_access', ...SCOPES.split(' ')],
    features: {
      registration: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: SCOPES, accessTokenFormat: 'jwt' }),
      },
    },
    // The account ann@acme belongs to the tenant acme.
    extraTokenClaims: (_, token) => ({ org: { id: token.accountId.split('@')[1] } }),
  });
  server.on('request', provider.callback());
  return issuer;
}

// Submits the login and consent forms as a browser does, and returns the query parameters of the redirect.
async function signIn(url, user) {
  const cookies = new Map();
  let form;
  while (!url.href.startsWith(REDIRECT)) {
    const headers = { cookie: [...cookies.values()].join('; ') };
    const response = await fetch(url, { method: form ? 'POST' : 'GET', body: form, headers, redirect: 'manual' });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    const page = await response.text();
    if (response.status >= 400) throw new Error(page);
    const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
    form = prompt && new URLSearchParams({ prompt, login: user, password: 'any' });
    url = new URL(response.headers.get('location') ?? url, url);
  }
  return url.searchParams;
}

async function runSession({ url, user, revision, calls }) {
  const authState = { signIns: 0 };
  const authProvider = {
    redirectUrl: REDIRECT,
    clientMetadata: { redirect_uris: [REDIRECT], token_endpoint_auth_method: 'none', application_type: 'native' },
    clientInformation: () => authState.client,
    saveClientInformation: (client) => (authState.client = client),
    tokens: () => authState.tokens,
    saveTokens: (tokens) => (authState.tokens = tokens),
    codeVerifier: () => authState.verifier,
    saveCodeVerifier: (verifier) => (authState.verifier = verifier),
    discoveryState: () => authState.discovery,
    saveDiscoveryState: (discovery) => (authState.discovery = discovery),
    redirectToAuthorization: async (page) => (authState.callback = await signIn(page, user)),
  };
  let transport;
  const runWithAuthorization = (step) =>
    step().catch(async (error) => {
      if (!authState.callback || !(error instanceof UnauthorizedError)) throw error;
      await transport.finishAuth(authState.callback);
      authState.signIns++;
      return step();
    });
  const client = await runWithAuthorization(async () => {
    const mode = revision === 'legacy' ? 'legacy' : { pin: '2026-07-28' };
    const client = new Client({ name: 'sign-in', version: '1' }, { versionNegotiation: { mode } });
    transport = new StreamableHTTPClientTransport(new URL(url), { authProvider });
    await client.connect(transport);
    return client;
  });
  const responses = [];
  for (const call of calls) responses.push({ result: await runWithAuthorization(() => client.callTool(call)) });
  await client.close();
  return { responses, signIns: authState.signIns, token: authState.tokens.access_token };
}

console.log(JSON.stringify(await startIssuer()));
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await runSession(JSON.parse(line))));
}
process.exit();
