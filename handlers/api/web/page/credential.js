// The link's credential. It is kept in localStorage, which belongs to this port alone: a cookie would go to every server on the host.

const STORED = 'key';
let offered = null; // by the link, and stored only once the daemon has shown it to be good

// takeFromLink moves a credential out of the address bar, and reports whether there was one.
export function takeFromLink() {
  const key = location.hash.match(/^#key=([0-9a-f]*)/)?.[1];
  if (key === undefined) return false;
  offered = key;
  history.replaceState(null, '', '#/');
  return true;
}

export const candidates = () => [offered, localStorage.getItem(STORED)].filter(Boolean);

const hex = (bytes) => Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, '0')).join('');
export const randomHex = (length) => hex(crypto.getRandomValues(new Uint8Array(length)));

async function prove(key, prover, nonce) {
  const encoder = new TextEncoder();
  const secret = await crypto.subtle.importKey('raw', encoder.encode(key), { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
  return hex(await crypto.subtle.sign('HMAC', secret, encoder.encode(`${prover} ${nonce}`)));
}

// answerGreeting checks the daemon's proof of our nonce, and gives our proof of its nonce, or else null. handshake.go is the other end.
export async function answerGreeting(nonce, greeting) {
  for (const key of candidates()) {
    if (greeting.proof === (await prove(key, 'daemon', nonce))) {
      localStorage.setItem(STORED, key);
      return prove(key, 'page', greeting.nonce);
    }
  }
  return null;
}
