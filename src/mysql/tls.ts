/** The TLS parameters of a `mysql://` URL, which mean what the options of the `mysql` client mean. */
import { isIP } from 'node:net';
import { InputError } from '../errors/expected.ts';
import { isLoopbackHost } from '../net/loopback.ts';

/** From the weakest to the strictest. */
const MODES = ['DISABLED', 'PREFERRED', 'REQUIRED', 'VERIFY_CA', 'VERIFY_IDENTITY'] as const;
type Mode = (typeof MODES)[number];

export interface Tls {
  mode: Mode;
  /** Set when the certificate is verified only because the server is on another host. */
  isImplied?: boolean;
  /** Paths, under the names that the driver has for their contents. */
  files: { ca?: string; cert?: string; key?: string };
  /** The driver's own `ssl` parameter: its options, or the name of a profile. It replaces `mode` and `files`. */
  driver?: object | 'Amazon RDS';
}

export const VERIFY_ADVICE =
  "Off loopback the server's certificate is verified: add ssl-ca=/path/to/ca.pem to the URL, " +
  'or ssl-mode=PREFERRED to trust whoever answers';

/** PostgreSQL's words, which many tools write for MySQL too. */
const SYNONYMS: Record<string, Mode> = {
  DISABLE: 'DISABLED',
  PREFER: 'PREFERRED',
  REQUIRE: 'REQUIRED',
  VERIFY_FULL: 'VERIFY_IDENTITY',
};

const FILES = new Map<string, keyof Tls['files']>([
  ['sslca', 'ca'],
  ['sslrootcert', 'ca'],
  ['sslcert', 'cert'],
  ['sslkey', 'key'],
]);

/** Where parameters differ, the strictest wins. `others` names the parameters that do not turn TLS on. */
export function readTls(url: URL): { tls: Tls; notes: string[]; others: string[] } {
  const tls: Tls = { mode: url.searchParams.has('socketPath') ? 'DISABLED' : 'PREFERRED', files: {} };
  const isRemote = tls.mode !== 'DISABLED' && !isLoopbackHost(url.hostname.toLowerCase());
  const asked: Mode[] = [];
  let namesMode = false;
  const notes: string[] = [];
  const others: string[] = [];
  for (const [name, value] of url.searchParams) {
    const word = name.toLowerCase().replace(/[-_]/g, '');
    const file = FILES.get(word);
    if (word === 'sslmode') {
      asked.push(parseMode(value));
      namesMode = true;
    } else if (file) {
      if (!value.startsWith('/')) throw new InputError(`expected ${name} to be an absolute path`);
      tls.files[file] = value;
      asked.push(file === 'ca' ? 'VERIFY_CA' : 'REQUIRED');
    } else if (name === 'ssl' && (value === 'Amazon RDS' || value.startsWith('{'))) {
      tls.driver = value === 'Amazon RDS' ? value : parseOptions(value);
    } else if (/ssl|tls|certificate/.test(word) && !/^(false|0|no|off|disabled?)$/i.test(value)) {
      // Another client's way to ask for TLS, such as useSSL=true or sslaccept=strict.
      const mode = /^verify|^sslverify/.test(word) || value === 'strict' ? 'VERIFY_IDENTITY' : 'REQUIRED';
      asked.push(mode);
      const advice =
        isRemote && mode === 'REQUIRED'
          ? 'asks for TLS, which is the default off loopback; remove it'
          : `is read as ssl-mode=${mode}; write that instead`;
      notes.push(`the parameter ${JSON.stringify(name)} ${advice}`);
    } else {
      others.push(name);
    }
  }
  if (tls.driver && asked.length > 0)
    throw new InputError('expected ssl, or ssl-mode and its files, found both');
  tls.mode = MODES.findLast((mode) => asked.includes(mode)) ?? tls.mode;
  if (isRemote && !namesMode && !tls.driver && !tls.mode.startsWith('VERIFY')) {
    tls.mode = 'VERIFY_IDENTITY';
    tls.isImplied = true;
  }
  check(tls, url.hostname);
  return { tls, notes, others };
}

function parseMode(value: string): Mode {
  const word = value.toUpperCase().replace('-', '_');
  const mode = MODES.find((each) => each === word) ?? SYNONYMS[word];
  if (!mode) throw new InputError(`expected ssl-mode to be one of ${MODES.join(', ')}`);
  return mode;
}

function parseOptions(json: string): object {
  try {
    return JSON.parse(json);
  } catch {
    throw new InputError('expected ssl to be JSON; ssl-mode=REQUIRED is simpler');
  }
}

function check({ mode, files, isImplied }: Tls, hostname: string): void {
  if (mode === 'VERIFY_CA' && !files.ca)
    throw new InputError('ssl-mode=VERIFY_CA needs ssl-ca=/path/to/ca.pem');
  if (!files.cert !== !files.key)
    throw new InputError("expected ssl-cert and ssl-key together; the server's CA goes in ssl-ca");
  // For an address, the driver would compare the certificate with the name `localhost`.
  if (mode !== 'VERIFY_IDENTITY' || !(isIP(hostname) || hostname.startsWith('['))) return;
  throw new InputError(
    isImplied
      ? `an IP address cannot be checked against a certificate. ${VERIFY_ADVICE}`
      : 'ssl-mode=VERIFY_IDENTITY needs a host name; for an address, use VERIFY_CA',
  );
}
